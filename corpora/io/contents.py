"""Hashes of what files hold, which stay the same wherever the files are moved or copied."""

import os
import time
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import xxhash
from platformdirs import user_cache_path

from corpora.io.files import digest, stamp, write_text
from corpora.records import AudioSpan

_LARGE_BYTES = 4_000_000  # smaller files are as quick to hash as to look up
_COARSEST_CLOCK_SECONDS = 2
_CHUNK_BYTES = 1 << 20


def file_digest(path: Path) -> str:
    """A hash of the file's bytes. A large file is read only once while it stays untouched."""
    return _digest_of(str(path))


def folder_digest(folder: Path, files: Iterable[Path]) -> str:
    """A hash of some files in a folder, and of their names within it."""
    return digest([(f.relative_to(folder).as_posix(), file_digest(f)) for f in sorted(files)])


def audio_digest(span: AudioSpan) -> str:
    """A hash of the span and of its file, if that exists."""
    exists = os.path.isfile(span.path)  # noqa: PTH113 (a Path takes longer to make than all this)
    return digest(exists and _digest_of(span.path), span.start, span.end, span.channel)


def _digest_of(file: str) -> str:
    state = os.stat(file)  # noqa: PTH116
    # A file this new could be written again without its times changing.
    if time.time() - state.st_ctime < _COARSEST_CLOCK_SECONDS:
        return _hash(Path(file))
    return _remembered(file, state.st_size, state.st_mtime_ns, state.st_ctime_ns)


@lru_cache(maxsize=100_000)
def _remembered(file: str, size: int, *_times: int) -> str:
    path = Path(file)
    if size < _LARGE_BYTES:
        return _hash(path)
    state = stamp([path])
    note = user_cache_path("speechprobe") / "contents" / state[:2] / state
    if not note.exists():
        write_text(note, _hash(path))
    return note.read_text("utf-8")


def _hash(path: Path) -> str:
    running = xxhash.xxh3_128()
    with path.open("rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            running.update(chunk)
    return running.hexdigest()
