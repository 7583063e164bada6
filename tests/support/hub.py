"""A stand-in for huggingface.co and for the servers that hold its large files, on loopback."""

import io
import os
import re
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha1
from pathlib import PurePosixPath
from urllib.parse import parse_qs, quote, unquote, urlparse

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.serving import serving

_REQUEST = re.compile(
    r"(?P<api>/api)?(?:/models|/datasets)?/(?P<repo>[^/]+/[^/]+)"
    r"(?:/(?P<verb>resolve|revision|tree|paths-info)/(?P<revision>[^/]+)/?(?P<path>.*))?"
)
HANG_UP = "hang up"


@dataclass
class Traffic:
    """What the hub was asked and what it sent, and the means to make it fail.

    `fault(request)` may give a reply to send in place of the right one, or HANG_UP.
    Raising `signature` makes the addresses given out so far expire.
    """

    fault: Callable = lambda request: None
    signature: int = 0
    requests: list = field(default_factory=list)
    sent: list = field(default_factory=list)  # (file name, range of bytes)

    def size(self):
        return sum(len(span) for _, span in self.sent)

    def files(self):
        return {name for name, _ in self.sent}

    def clear(self):
        self.requests.clear()
        self.sent.clear()


def parquet(columns, group_rows=100, **options):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream, row_group_size=group_rows, **options)
    return stream.getvalue()


@lru_cache(64)
def _hash(data):
    return sha1(data).hexdigest()


def commit_of(files):
    return _hash(repr([(name, _hash(data)) for name, data in files.items()]).encode())


def _listing(files):
    folders = {str(folder) for name in files for folder in PurePosixPath(name).parents} - {"."}
    return [
        {"type": "file", "path": name, "size": len(data), "oid": _hash(data)}
        for name, data in files.items()
    ] + [{"type": "directory", "path": name, "oid": _hash(name.encode())} for name in folders]


def _answer(repos, traffic, storage, request, body):
    """With `storage`, this is the hub, which sends clients there for Parquet files."""
    url = urlparse(request.path)
    asked = _REQUEST.fullmatch(unquote(url.path))
    if not asked or asked["repo"] not in repos:
        return 404, b"", {"X-Error-Code": "RepoNotFound"}
    if (revisions := repos[asked["repo"]]) is None:
        return 403, {"error": "gated"}, {"X-Error-Code": "GatedRepo"}
    by_name = revisions | {commit_of(files): files for files in revisions.values()}
    if (files := by_name.get(asked["revision"] or "main")) is None:
        return 404, b"", {"X-Error-Code": "RevisionNotFound"}
    if asked["api"]:
        return 200, _describe(asked, files, url.query, body), {}
    headers = {"X-Repo-Commit": commit_of(files)}
    if (data := files.get(name := asked["path"])) is None:
        return 404, b"", headers | {"X-Error-Code": "EntryNotFound"}
    headers |= {"ETag": f'"{_hash(data)}"', "Accept-Ranges": "bytes"}
    if storage and name.endswith(".parquet"):
        address = f"{storage}{quote(asked[0])}?signature={traffic.signature}"
        linked = {"X-Linked-Size": len(data), "X-Linked-Etag": headers["ETag"]}
        return 302, b"", headers | linked | {"Location": address}
    if not storage and parse_qs(url.query)["signature"] != [str(traffic.signature)]:
        return 403, b"expired", {}
    wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))
    span = range(len(data))[int(wanted[1]) : int(wanted[2]) + 1] if wanted else range(len(data))
    if request.command == "GET":
        traffic.sent.append((name, span))
    return 206 if wanted else 200, data[span.start : span.stop], headers


def _describe(asked, files, query, body):
    if asked["verb"] == "tree":
        is_deep, folder = "recursive=true" in query.lower(), asked["path"]
        inside = [r for r in _listing(files) if r["path"].startswith(f"{folder}/".lstrip("/"))]
        return [row for row in inside if is_deep or row["path"].rpartition("/")[0] == folder]
    if asked["verb"] == "paths-info":
        wanted = re.split(r'[=&"]', unquote(body.decode()))
        return [row for row in _listing(files) if row["path"] in wanted]
    siblings = [{"rfilename": name} for name in files]
    return {"id": asked["repo"], "sha": commit_of(files), "siblings": siblings}


@contextmanager
def hub(repos, cache, traffic=None):
    """`repos` holds files' bytes by repo, revision and name; a repo of None is gated.

    Yields the environment in which a command uses this hub.
    """
    traffic = traffic or Traffic()

    def server(storage):
        def answer(request, body):
            traffic.requests.append(request)
            if fault := traffic.fault(request):
                return None if fault == HANG_UP else fault
            return _answer(repos, traffic, storage, request, body)

        return serving(answer)

    with server(None) as storage, server(storage) as url:
        changes = {"HF_ENDPOINT": url, "HF_HOME": str(cache), "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
        yield os.environ | changes | {"HF_HUB_OFFLINE": "0"}


@contextmanager
def hub_in_this_process(repos, cache, monkeypatch):
    """The libraries read the environment once, on import, so here their settings are changed.

    Yields the hub's Traffic.
    """
    import socket

    import datasets
    from huggingface_hub import HfFileSystem, constants, file_download, hf_api

    look_up = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        assert host == "127.0.0.1", f"A test tried to reach {host}"
        return look_up(host, *arguments, **options)

    traffic = Traffic()
    with hub(repos, cache, traffic) as environment, monkeypatch.context() as patch:
        url = environment["HF_ENDPOINT"]
        patch.setattr(socket, "getaddrinfo", only_loopback)
        patch.setenv("HF_TOKEN", "hf_stand_in")
        patch.setattr(constants, "ENDPOINT", url)
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        for module in (constants, file_download):  # version 0.36 keeps a copy
            patch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
        patch.setattr(constants, "HF_HUB_CACHE", str(cache))
        patch.setattr(constants, "HF_HUB_OFFLINE", False)
        patch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        patch.setattr(hf_api.api, "endpoint", url)
        patch.setattr(datasets.config, "HF_ENDPOINT", url)
        patch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
        patch.setattr(datasets.config, "HF_DATASETS_CACHE", cache / "datasets")
        patch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
        HfFileSystem.clear_instance_cache()
        yield traffic
