"""Parquet files with the audio inside them, as `datasets` saves a speech corpus."""

from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq

from corpora.hub.columns import audio_columns
from corpora.hub.parquet import ParquetRows
from corpora.hub.segments import corpus_of
from corpora.io.files import digest, stamp, suffix_of
from corpora.layouts import Layout, Location
from corpora.records import Corpus, Entries, ReadOptions
from corpora.speech.paths import AudioFiles, indexed_corpus, is_audio


def open_packed(location: Location, options: ReadOptions) -> Corpus | None:
    files = [file for file in location.files if suffix_of(file) == ".parquet"]
    rows = ParquetRows(files)
    if not files or options.chosen.get("audio") == "" or not audio_columns(rows.schema):
        return None
    corpus = corpus_of(rows, location.path.name, stamp(files), options)

    def read(loose: AudioFiles) -> Entries:
        yield from corpus.entries()
        for file in files if any(map(is_audio, location.names)) else ():
            for name in _audio_names(file):
                loose.find(name, file)

    indexed = indexed_corpus(corpus.kind, location, files, options, read, roles=corpus.roles)
    fingerprint = digest(corpus.fingerprint, indexed.fingerprint)
    return replace(indexed, fingerprint=fingerprint, fetch_audio=corpus.fetch_audio)


def _audio_names(file: Path) -> list[str]:
    """A row may name a file beside the table, in place of holding its bytes."""
    with pq.ParquetFile(file) as source:
        table = source.read([f"{column}.path" for column in audio_columns(source.schema_arrow)])
    return [name for column in table.flatten().columns for name in column.to_pylist() if name]


LAYOUT = Layout("Parquet with audio inside", 80, open_packed)
