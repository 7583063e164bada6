"""Parquet files with the audio inside them, as `datasets` saves a speech corpus."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corpora.errors import InputError, first_line
from corpora.io.files import suffix_of
from corpora.layouts import Layout, Location
from corpora.records import Corpus, ReadOptions


def open_packed(location: Location, options: ReadOptions) -> Corpus | None:
    files = [file for file in location.files if suffix_of(file) == ".parquet"]
    if not files or not _packs_audio(files[0]):
        return None
    from corpora.io.hub import open_parquet  # `datasets` takes seconds to import

    return open_parquet(files, options.text_column, options.spool)


def _packs_audio(path: Path) -> bool:
    try:
        schema = pq.read_schema(path)
    except pa.ArrowInvalid as error:
        raise InputError(f"Could not read {path} as Parquet ({first_line(error)}).") from error
    return any(pa.types.is_struct(f.type) and f.type.get_field_index("bytes") >= 0 for f in schema)


LAYOUT = Layout("Parquet with audio inside", 80, open_packed)
