"""Parquet files, of which only the needed columns of the needed row groups are read."""

import io
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from corpora.errors import InputError, first_line
from corpora.hub.rows import Spool, Wanted, as_text
from corpora.io.files import digest
from corpora.speech.paths import AudioFiles

if TYPE_CHECKING:
    from corpora.hub.remote import HubFile

PIECE_BYTES = 64_000_000  # fetched at a time, and so the most that a kill loses
_GAP_BYTES = 2_048  # costs less to fetch than the headers of a second request and its reply
_TEXTS_AT_ONCE, _CLIPS_AT_ONCE = 1_024, 16
_BULKY_CELL_BYTES = 1_000
_TAIL_BYTES = 8  # the footer's length, then "PAR1"


@dataclass(frozen=True)
class ParquetRows:
    files: "Sequence[Path | HubFile]"
    spool: Spool = Spool()  # noqa: RUF009 - it is frozen

    @cached_property
    def schema(self) -> pa.Schema:
        return self._first_footer.schema.to_arrow_schema()

    @cached_property
    def bulky(self) -> set[str]:
        footer, sizes = self._first_footer, Counter[str]()
        for group in map(footer.row_group, range(footer.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                sizes[chunk.path_in_schema] += chunk.total_uncompressed_size
        return {
            name for name, size in sizes.items() if size > _BULKY_CELL_BYTES * footer.num_rows > 0
        }

    def texts(self, columns: Sequence[str]) -> Iterator[tuple[int, pa.Table]]:
        for file in range(len(self.files)):
            footer = self._footer(file)
            for piece in _pieces(footer, range(footer.num_row_groups), columns):
                fetch = partial(self._text_of, file, footer, piece, columns)
                # Taken whole, so that it is kept even if the reader stops at its first row.
                tables = list(self.spool.texts(digest(file, piece, columns), columns, fetch))
                yield from ((file, table) for table in tables)

    def clips(self, column: str, wanted: Wanted, spare: Wanted) -> Iterator[tuple[int, int, bytes]]:
        for file, rows in sorted(wanted.items()):
            footer = self._footer(file)
            if column not in footer.schema.to_arrow_schema().names:
                raise InputError(
                    f"{_name_of(self.files[file])} has no column '{column}', as the first file has."
                )
            groups = _groups_holding(footer, rows)
            for piece in _pieces(footer, groups, [column]):
                numbers = (row for group in piece for row in groups[group])
                for batch in self._read(file, footer, piece, [column], _CLIPS_AT_ONCE):
                    for cell, row in zip(batch[column], numbers, strict=False):
                        if row in rows or row in spare.get(file, ()):
                            yield file, row, self._audio_in(cell.as_py() or {}, file)

    def download_size(self, column: str, wanted: Wanted) -> int:
        size = 0
        for file, rows in wanted.items():
            footer = self._footer(file)
            size += sum(map(len, _spans(footer, _groups_holding(footer, rows), [column])))
        return size

    @cached_property
    def _first_footer(self) -> pq.FileMetaData:
        return self._footer(0)

    def _footer(self, file: int) -> pq.FileMetaData:
        source = self.files[file]
        if isinstance(source, Path):
            with _naming(source):
                return pq.read_metadata(source)
        data = self.spool.data(f"{file}.footer", partial(_fetch_footer, source))
        with _naming(source):
            return pq.read_metadata(pa.BufferReader(data))

    def _text_of(
        self, file: int, footer: pq.FileMetaData, groups: list[int], columns: Sequence[str]
    ) -> Iterator[pa.Table]:
        present = [name for name in columns if name in footer.schema.to_arrow_schema().names]
        for batch in self._read(file, footer, groups, present, _TEXTS_AT_ONCE):
            yield as_text(batch, columns)

    def _read(
        self, file: int, footer: pq.FileMetaData, groups: list[int], columns: list[str], rows: int
    ) -> Iterator[pa.RecordBatch]:
        source, spans = self.files[file], _spans(footer, groups, columns)
        content = source if isinstance(source, Path) else _Fetched(source, spans)
        with _naming(source), pq.ParquetFile(content, metadata=footer, pre_buffer=False) as reader:
            yield from reader.iter_batches(rows, groups, columns, use_threads=False)

    def _audio_in(self, cell: dict[str, bytes | str | None], file: int) -> bytes:
        """A cell may only name its audio. One from the hub may not name a file of this machine."""
        data, name, source = cell.get("bytes"), cell.get("path"), self.files[file]
        if not data and isinstance(name, str) and isinstance(source, Path):
            path = Path(AudioFiles().find(name, source))
            return path.read_bytes() if path.is_file() else b""
        return data if isinstance(data, bytes) else b""


@contextmanager
def _naming(source: "Path | HubFile") -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"Could not read {_name_of(source)} as Parquet ({first_line(error)})."
        ) from error


def _name_of(source: "Path | HubFile") -> str:
    return str(source) if isinstance(source, Path) else f"{source.repo}/{source.name}"


def _fetch_footer(file: "HubFile") -> bytes:
    end = max(file.size - _TAIL_BYTES, 0)
    [tail] = file.read([range(end, file.size)])
    length = int.from_bytes(tail[:4], "little") if tail.endswith(b"PAR1") else 0
    return file.read([range(max(end - length, 0), end)])[0] + tail


def _groups_holding(footer: pq.FileMetaData, rows: Iterable[int]) -> dict[int, range]:
    """The row groups that hold any of `rows`, in order, each with all of its rows."""
    sizes = (footer.row_group(group).num_rows for group in range(footer.num_row_groups))
    starts = [0, *accumulate(sizes)]
    groups = sorted({bisect_right(starts, row) - 1 for row in rows})
    return {group: range(starts[group], starts[group + 1]) for group in groups}


def _pieces(
    footer: pq.FileMetaData, groups: Iterable[int], columns: Sequence[str]
) -> Iterator[list[int]]:
    """The row groups in runs whose columns take about PIECE_BYTES."""
    piece, size = [], 0
    for group in groups:
        piece.append(group)
        size += sum(map(len, _spans(footer, [group], columns)))
        if size >= PIECE_BYTES:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece


def _spans(footer: pq.FileMetaData, groups: Iterable[int], columns: Sequence[str]) -> list[range]:
    """Where in the file these columns of these row groups lie, with neighbours joined."""
    prefixes = tuple(f"{name}." for name in columns)  # of a nested column's parts
    leaves = [i for i, leaf in enumerate(footer.schema) if f"{leaf.path}.".startswith(prefixes)]
    chunks = [footer.row_group(group).column(leaf) for group in groups for leaf in leaves]
    spans: list[range] = []
    for start, size in sorted((_start_of(c), c.total_compressed_size) for c in chunks):
        if spans and start - spans[-1].stop <= _GAP_BYTES:
            spans[-1] = range(spans[-1].start, start + size)
        else:
            spans.append(range(start, start + size))
    return spans


def _start_of(chunk: pq.ColumnChunkMetaData) -> int:
    """A missing page has no offset, or 0."""
    return int(min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)), default=0))


class _Fetched(io.RawIOBase):
    """A file on the hub, some of whose spans were fetched ahead, several at once."""

    def __init__(self, file: "HubFile", spans: list[range]) -> None:
        self._file, self._position = file, 0
        self._starts, self._data = [span.start for span in spans], file.read(spans)

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        span = range(self._position, self._position + size)
        self._position = span.stop
        if (index := bisect_right(self._starts, span.start) - 1) >= 0:
            first = span.start - self._starts[index]
            if len(data := self._data[index][first : first + size]) == size:
                return data
        return self._file.read([span])[0]  # pyarrow reads past a column of some old writers
