"""Opening, naming, fingerprinting and safely writing files."""

import gzip
import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import quote

from corpora.errors import InputError, first_line
from corpora.records import Drop

MAX_NAME_LENGTH = 180
UTF8 = "utf-8-sig"  # also reads the byte order mark that Windows programs write

_SIGNS_OF_A_RUN = ("store/lock", "store/read", "run.json", "data/begun")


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


def files_under(folder: Path) -> list[Path]:
    """All files below a folder, except hidden ones and those of our own runs inside it."""
    files, visited = [], set()
    for root, folders, names in os.walk(folder, followlinks=True):
        here = Path(root)
        is_ours = here != folder and any((here / sign).exists() for sign in _SIGNS_OF_A_RUN)
        if is_ours or here.resolve() in visited:
            folders.clear()
            continue
        visited.add(here.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [here / name for name in names if name[0] != "." and (here / name).is_file()]
    return sorted(files)


@contextmanager
def open_text(path: Path, encoding: str = UTF8) -> Iterator[TextIO]:
    """Open a plain or gzipped text file; a fault in reading it names the file."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as stream:
            yield stream
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path.") from error
    except (EOFError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is damaged ({first_line(error)}). Copy it again.") from error


def json_lines(path: Path) -> Iterator[tuple[str, dict[str, Any]] | Drop]:
    """Each object of a JSON Lines file with its place, `file:line`."""
    with open_text(path) as stream:
        for number, line in enumerate(stream, 1):
            if line.isspace():
                continue
            place = f"{path.name}:{number}"
            try:
                record = json.loads(line)
            except json.JSONDecodeError as error:
                yield Drop(place, "broken JSON line", f"{path}: {error.msg}")
                continue
            if isinstance(record, dict):
                yield place, record
            else:
                yield Drop(place, "broken JSON line", f"{path}: not an object")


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
