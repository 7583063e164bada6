"""Opening, naming, fingerprinting and safely writing files."""

import gzip
import hashlib
import io
import json
import os
import re
import uuid
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO
from urllib.parse import quote

from corpora.errors import InputError, first_line
from corpora.io.streams import encoding_of, open_bytes
from corpora.records import Drop

MAX_NAME_LENGTH = 180

_SIGNS_OF_A_RUN = ("store/lock", "store/read", "run.json", "data/begun")
_HIDDEN = (".", "~$")  # Office marks an open file with a second one, named ~$...
_HEAD_CHARACTERS = 16_000
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_JSON_ARRAY = re.compile(r"\s*\[")


def digest(*parts: object) -> str:
    """A stable hash of JSON-like values."""
    return digest_bytes(json.dumps(parts, sort_keys=True, default=str).encode())


def digest_bytes(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()


def stamp(paths: Iterable[Path]) -> str:
    """A hash that changes when a file is moved or rewritten, without reading any.

    It serves for work that is cheap to repeat. Costly work goes by `contents`.
    """
    states = [(str(path), path.stat()) for path in sorted(paths)]
    return digest([(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in states])


def file_name(identifier: str) -> str:
    """A name of its own for any id, which cannot lead out of its folder."""
    name = quote(identifier, safe="")
    if name.startswith("."):
        name = "%2E" + name[1:]
    if len(name) > MAX_NAME_LENGTH:
        return f"{name[:MAX_NAME_LENGTH]}-{digest(identifier)}"
    return name


def suffix_of(path: Path) -> str:
    """The lower-case suffix that tells a file's format, looking past `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_visible(name: str) -> bool:
    return not name.startswith(_HIDDEN)


class Listing(NamedTuple):
    """What is below a folder, as `sub/name`. `unreachable` are broken links and closed folders."""

    names: list[str]
    unreachable: list[str]


def list_folder(folder: Path) -> Listing:
    """Hidden files are left out, and so are those of our own runs inside the folder."""
    names: list[str] = []
    unreachable: list[str] = []
    visited, waiting = set(), [(folder, "")]
    while waiting:
        here, prefix = waiting.pop()
        if prefix and not os.access(here, os.R_OK | os.X_OK):
            unreachable.append(prefix)
            continue
        is_ours = prefix and any((here / sign).exists() for sign in _SIGNS_OF_A_RUN)
        if is_ours or here.resolve() in visited:
            continue
        visited.add(here.resolve())
        with os.scandir(here) as entries:
            visible = [entry for entry in entries if is_visible(entry.name)]
        for entry in sorted(visible, key=lambda entry: entry.name, reverse=True):
            if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110
                unreachable.append(prefix + entry.name)
            elif entry.is_dir():
                waiting.append((Path(entry), f"{prefix}{entry.name}/"))
            elif entry.is_file():
                names.append(prefix + entry.name)
    return Listing(sorted(names, key=lambda name: name.replace("/", "\0")), sorted(unreachable))


def files_under(folder: Path) -> list[Path]:
    """All files below a folder, except hidden ones and those of our own runs inside it."""
    return [folder / name for name in list_folder(folder).names]


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """Open a plain or gzipped text file; a fault in reading it names the file.

    Give an `encoding` only for a format that fixes one.
    """
    try:
        with open_bytes(path) as source:
            yield io.TextIOWrapper(source, encoding or encoding_of(path))
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252, or mixes them. Save it again"
            " as UTF-8."
        ) from error
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path.") from error
    except IsADirectoryError as error:
        raise InputError(f"{path} is a folder. Give a file.") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged ({first_line(error)}). Copy it again.") from error


def head_of(path: Path) -> str:
    """The start of a text file, to tell its kind by."""
    with open_text(path) as stream:
        return stream.read(_HEAD_CHARACTERS)


def json_records(path: Path) -> Generator[tuple[int, dict[str, Any]] | Drop]:
    """Each object of a JSON Lines file with its line, or of a JSON array with its number."""
    for number, value in _json_values(path):
        if isinstance(value, dict):
            yield number, value
        else:
            fault = _json_fault(value) if isinstance(value, Exception) else "not an object"
            yield Drop(f"{path.name}:{number}", "broken JSON line", fault)


def _json_values(path: Path) -> Iterator[tuple[int, object]]:
    """A line that cannot be parsed gives its exception as its value."""
    is_array = _JSON_ARRAY.match(head_of(path))
    with open_text(path) as stream:
        if is_array:
            values = _parse_json(stream.read())
            if not isinstance(values, list):
                raise InputError(f"{path} is not valid JSON ({_json_fault(values)}).")
            yield from enumerate(values, 1)
            return
        for number, line in enumerate(stream, 1):
            if not line.isspace():
                yield number, _parse_json(line)


def _parse_json(text: str) -> Any:
    try:
        value = json.loads(text)
        if _SURROGATE.search(text):  # half of a pair is something that no tokenizer or table holds
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        return value
    except (ValueError, RecursionError) as error:
        return error


def _json_fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return str(error) if error.lineno > 2 else error.msg
    if isinstance(error, RecursionError):
        return "nested more deeply than the limit of about 1,000 levels"
    return "a number has more digits than the limit of 4,300"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
