"""The bytes of a plain or gzipped file, within stated limits, and their encoding."""

import gzip
import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from charset_normalizer import from_bytes

from corpora.errors import InputError

LONGEST_LINE = 64_000_000  # bytes; twenty long novels
MOST_EXPANSION = 200  # times; text compresses about four times, and tables up to fifty
FREE_EXPANSION = 100_000_000  # bytes that any file may expand to
UTF8 = "utf-8-sig"  # also reads the byte order mark that Windows programs write

# In order of preference: nearly any bytes are valid Windows-1252.
_ENCODINGS = {"utf_8": UTF8, "utf_16": "utf-16", "cp1252": "cp1252"}
# Windows-1252 would silently garble damaged UTF-8, and the code page of another alphabet.
_NOT_WESTERN = re.compile(rb"\xc3[\x80-\xbf]|\xe2\x80|[\xc0-\xff]{5}")
_BLOCK_BYTES = 1 << 16
_SAMPLED_BLOCKS = 256


class _Limited(io.RawIOBase):
    """Passes bytes on, and stops at a line or an expansion that would exhaust the memory."""

    def __init__(self, source: Any, path: Path) -> None:
        self._source, self._path = source, path
        self._most = most_bytes(path)
        self._total = self._line = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._source.read(min(len(buffer), _BLOCK_BYTES))
        line_end = max(block.rfind(b"\n"), block.rfind(b"\r"))
        self._line = self._line + len(block) if line_end < 0 else len(block) - line_end - 1
        self._total += len(block)
        if self._line > LONGEST_LINE:
            raise InputError(
                f"{self._path} has a line of more than {LONGEST_LINE // 10**6} MB, which is the"
                " limit. Break it into lines."
            )
        if self._total > self._most:
            raise too_expansive(self._path)
        buffer[: len(block)] = block
        return len(block)


def most_bytes(path: Path) -> int:
    """How large a compressed file may be once it is expanded."""
    return max(FREE_EXPANSION, MOST_EXPANSION * path.stat().st_size)


def too_expansive(path: Path) -> InputError:
    return InputError(
        f"{path} expands to more than {MOST_EXPANSION} times its size, which is the limit. If that"
        " is right, save it without compression."
    )


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    is_gzip = path.suffix.lower() == ".gz"
    with gzip.open(path) if is_gzip else path.open("rb") as source:
        if is_gzip and _stated_size(path) > most_bytes(path):
            # Meet the limit, or the damage that garbled the size, before any line is parsed.
            trial = _Limited(source, path)
            while trial.read(_BLOCK_BYTES):
                pass
            source.seek(0)
        yield io.BufferedReader(_Limited(source, path), _BLOCK_BYTES)


def _stated_size(path: Path) -> int:
    """A gzip file ends with its expanded size."""
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - 4, 0))
        return int.from_bytes(stream.read(), "little")


def encoding_of(path: Path) -> str:
    """UTF-8, UTF-16 or Windows-1252, going by the first stretch that is not plain ASCII."""
    with open_bytes(path) as stream:
        blocks = (stream.read(_BLOCK_BYTES) for _ in range(_SAMPLED_BLOCKS))
        sample = next((block for block in blocks if not (block and block.isascii())), b"")
        if not sample:
            return UTF8
        sample += stream.readline()
    sample += b"\0" * (len(sample) % 2)  # a line of UTF-16 can end half way through a unit
    fits = from_bytes(
        sample, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    name = next((name for name in _ENCODINGS if any(fit.encoding == name for fit in fits)), None)
    if name is None or (name == "cp1252" and _NOT_WESTERN.search(sample)):
        raise UnicodeError("no known encoding")
    return _ENCODINGS[name]
