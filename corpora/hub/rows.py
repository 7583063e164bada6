"""What a data set offers, whatever its format, and the folder that keeps what was fetched."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from corpora.io.files import digest_bytes, replacing, write_text

# Numbers of rows within a file, by the file's number.
Wanted = Mapping[int, Collection[int]]


class Rows(Protocol):
    """A data set's rows, in numbered files."""

    @property
    def schema(self) -> pa.Schema: ...

    @property
    def bulky(self) -> Collection[str]:
        """Columns that would add much to the download, such as a page's HTML beside its text."""

    def texts(self, columns: Sequence[str]) -> Iterator[tuple[int, pa.Table]]:
        """These columns as text, some rows at a time, each with its file's number."""

    def clips(self, column: str, wanted: Wanted, spare: Wanted) -> Iterator[tuple[int, int, bytes]]:
        """The file, number and undecoded audio of each wanted row, and of spare ones beside them.

        A row with no audio gives no bytes.
        """

    def download_size(self, column: str, wanted: Wanted) -> int:
        """The most bytes that `clips` would fetch."""


def as_text(rows: pa.Table | pa.RecordBatch, columns: Sequence[str]) -> pa.Table:
    """These columns as text. An empty cell, or a column that the rows lack, becomes ""."""
    present = set(rows.schema.names)
    cells = [rows[name] if name in present else pa.nulls(len(rows)) for name in columns]
    return pa.table([cell.cast(pa.large_string()).fill_null("") for cell in cells], list(columns))


@dataclass(frozen=True)
class Spool:
    """Keeps each finished download, and makes it again only if its checksum fails.

    With no folder, it keeps none.
    """

    folder: Path | None = None

    def within(self, name: str) -> "Spool":
        return Spool(self.folder and self.folder / name)

    def data(self, name: str, fetch: Callable[[], bytes]) -> bytes:
        if self.folder is None:
            return fetch()
        if (path := self.folder / name).exists():
            checksum, _, data = path.read_bytes().partition(b"\n")
            if checksum == digest_bytes(data).encode():
                return data
        data = fetch()
        with replacing(path) as scratch:
            scratch.write_bytes(b"%s\n%s" % (digest_bytes(data).encode(), data))
        return data

    def texts(
        self, name: str, columns: Sequence[str], fetch: Callable[[], Iterable[pa.Table]]
    ) -> Iterator[pa.Table]:
        """Rows of text are passed on as they come, and kept once the last has come."""
        if self.folder is None:
            yield from fetch()
            return
        path = self.folder / f"{name}.arrow"
        checksum = path.with_suffix(".checksum")
        if path.exists() and checksum.exists() and checksum.read_text("latin-1") == _checksum(path):
            with pa.OSFile(str(path)) as kept:
                yield from map(pa.table, pa.ipc.open_stream(kept))
            return
        schema = pa.schema([(column, pa.large_string()) for column in columns])
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with replacing(path) as scratch:
            with (
                scratch.open("wb") as out,
                pa.ipc.new_stream(out, schema, options=options) as writer,
            ):
                for table in fetch():
                    writer.write_table(table)
                    yield table
            write_text(checksum, _checksum(scratch))


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "blake2b").hexdigest()
