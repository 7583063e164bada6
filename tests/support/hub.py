"""A stand-in for huggingface.co, on loopback."""

import os
import re
from contextlib import contextmanager
from hashlib import sha1
from pathlib import PurePosixPath
from urllib.parse import unquote, urlparse

from tests.support.serving import serving

_REQUEST = re.compile(
    r"(?P<api>/api)?(?:/models|/datasets)?/(?P<repo>[^/]+/[^/]+)"
    r"(?:/(?P<verb>resolve|revision|tree|paths-info)/(?P<revision>[^/]+)/?(?P<path>.*))?"
)


def _hash(data):
    return sha1(data).hexdigest()


def _listing(files):
    folders = {str(PurePosixPath(name).parent) for name in files} - {"."}
    return [
        {"type": "file", "path": name, "size": len(data), "oid": _hash(data)}
        for name, data in files.items()
    ] + [{"type": "directory", "path": name, "oid": _hash(name.encode())} for name in folders]


def _answer(repos, request, body):
    asked = _REQUEST.fullmatch(unquote(urlparse(request.path).path))
    if not asked or asked["repo"] not in repos:
        return 404, b"", {"X-Error-Code": "RepoNotFound"}
    if (revisions := repos[asked["repo"]]) is None:
        return 403, {"error": "gated"}, {"X-Error-Code": "GatedRepo"}
    [(commit, files)] = [
        (_hash(name.encode()), files)
        for name, files in revisions.items()
        if (asked["revision"] or "main") in (name, _hash(name.encode()))
    ]
    if asked["verb"] == "tree":
        is_deep = "recursive=true" in request.path.lower()
        rows = [
            r for r in _listing(files) if is_deep or r["path"].rpartition("/")[0] == asked["path"]
        ]
        return 200, rows, {}
    if asked["verb"] == "paths-info":
        wanted = re.split(r'[=&"]', unquote(body.decode()))
        return 200, [row for row in _listing(files) if row["path"] in wanted], {}
    if asked["api"]:
        siblings = [{"rfilename": name} for name in files]
        return 200, {"id": asked["repo"], "sha": commit, "siblings": siblings}, {}
    if (data := files.get(asked["path"])) is None:
        return 404, b"", {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}
    headers = {"X-Repo-Commit": commit, "ETag": f'"{_hash(data)}"', "Accept-Ranges": "bytes"}
    if span := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", "")):
        return 206, data[int(span[1]) : int(span[2]) + 1], headers
    return 200, data, headers


@contextmanager
def hub(repos, cache):
    """`repos` holds files' bytes by repo, revision and name; a repo of None is gated.

    Yields the environment in which a command uses this hub.
    """
    with serving(lambda request, body: _answer(repos, request, body)) as url:
        own = {"HF_ENDPOINT": url, "HF_HOME": str(cache), "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
        yield os.environ | own
