"""Parquet files: the plain columns of the user's, and the checked contents of our own."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from corpora.errors import InputError, first_line
from corpora.io.tables.rows import TEXT, Header


def parquet_header(path: Path) -> Header:
    with _opened(path) as source:
        names = [field.name for field in source.schema_arrow if _is_plain(field)]
    return Header(names, partial(_chunks, path, names))


def read_verified(path: Path, columns: list[str] | None = None) -> pa.Table | None:
    """A file that was written with checksums, or None if it is damaged."""
    with path.open("rb") as stream:
        try:
            return pq.ParquetFile(stream, page_checksum_verification=True).read(columns)
        except (ValueError, OSError) as error:
            if getattr(error, "errno", None):
                raise  # the system failed to read it, which says nothing about the file
            return None


def _is_plain(field: pa.Field) -> bool:
    is_pandas_index = field.name.startswith("__index_level_")
    return not (is_pandas_index or pa.types.is_nested(field.type) or pa.types.is_binary(field.type))


def _chunks(path: Path, names: list[str], size: int) -> Iterator[pd.DataFrame]:
    first = 1
    with _opened(path) as source:
        for batch in source.iter_batches(size, columns=names):
            cells = pa.table([column.cast(pa.string()).fill_null("") for column in batch], names)
            cells.validate(full=True)
            chunk = cells.to_pandas(types_mapper=lambda _: TEXT)
            yield chunk.set_axis(range(first, first + len(chunk)))
            first += len(chunk)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as source:
            yield source
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"Could not read {path} as Parquet ({first_line(error)}).") from error
