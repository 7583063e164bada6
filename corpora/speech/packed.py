"""Parquet files with the audio inside them, as `datasets` saves a speech corpus."""

from dataclasses import replace

from corpora.hub.columns import audio_columns
from corpora.hub.parquet import ParquetRows
from corpora.hub.segments import corpus_of
from corpora.io.files import stamp, suffix_of
from corpora.layouts import Layout, Location
from corpora.records import Corpus, ReadOptions


def open_packed(location: Location, options: ReadOptions) -> Corpus | None:
    files = [file for file in location.files if suffix_of(file) == ".parquet"]
    rows = ParquetRows(files)
    if not files or not audio_columns(rows.schema):
        return None
    corpus = corpus_of(rows, str(location.path), stamp(files), options)
    return replace(corpus, download_size=None)


LAYOUT = Layout("Parquet with audio inside", 80, open_packed)
