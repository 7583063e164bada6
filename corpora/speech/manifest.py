"""A table or JSON Lines file with one row for each utterance."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.io.audio import AUDIO_SUFFIXES
from corpora.io.files import json_lines, suffix_of
from corpora.io.numbers import read_numbers
from corpora.io.tables import TEXT, column_name, columns_of, find_column, read_table, table_chunks
from corpora.language.transcripts import utterance
from corpora.layouts import Layout, Location, speech_corpus
from corpora.records import AudioSpan, Corpus, Drop, Entries, ReadOptions
from corpora.speech.paths import find_audio
from corpora.text.documents import JSON_SUFFIXES, TABLE_SUFFIXES

AUDIO_COLUMNS = (
    *("audio", "audio_filepath", "audio_path", "audio_file", "wav", "wav_filename"),
    *("path", "file", "file_name", "filename", "file_path"),
)
TEXT_COLUMNS = ("text", "transcript", "transcription", "sentence", "normalized_text", "wrd")
ID_COLUMNS = ("segment_id", "id", "segment", "utterance_id", "utt_id", "utterance")
SPEAKER_COLUMNS = ("speaker", "speaker_id", "client_id", "spk_id")
RECORDING_COLUMNS = ("recording", "recording_id", "audio_id", "chapter_id")
_START_COLUMNS = ("start", "start_time", "begin_time", "begin", "onset", "offset")
_END_COLUMNS = ("end", "end_time", "stop")
_CLOCK = r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)"


def open_manifest(location: Location, options: ReadOptions) -> Corpus | None:
    listed = [file for file in location.top_files if is_manifest(file)]
    if len(listed) > 1:
        names = ", ".join(file.name for file in listed)
        raise InputError(
            f"{location.path} has several manifests ({names}). Give one as the corpus."
        )
    if not listed:
        return None
    read = partial(read_manifest, listed[0], options.text_column)
    return speech_corpus("manifest", listed, options, read)


def manifest_columns(path: Path) -> list[str]:
    return columns_of(path, {"audio": AUDIO_COLUMNS, "text": TEXT_COLUMNS})


def is_manifest(path: Path) -> bool:
    """Whether the first rows name audio files; a text corpus may have a `path` column too."""
    if suffix_of(path) in JSON_SUFFIXES:
        rows = [line[1] for line in islice(json_lines(path), 5) if not isinstance(line, Drop)]
        cells = [row[name] for row in rows if (name := find_column(row, AUDIO_COLUMNS))]
    elif suffix_of(path) in TABLE_SUFFIXES and find_column(manifest_columns(path), AUDIO_COLUMNS):
        chunks = table_chunks(path, {"audio": AUDIO_COLUMNS}, rows=5)
        cells = [cell for chunk in islice(chunks, 1) for cell in chunk.get("audio", ())]
    else:
        return False
    return any(
        Path(str(cell)).suffix.lower() in AUDIO_SUFFIXES | {".m4a", ".mp4"} for cell in cells
    )


def read_manifest(path: Path, text_column: str | None = None, clips: str = "") -> Entries:
    """`clips` is a folder to put before each audio path."""
    texts = (text_column,) if text_column else TEXT_COLUMNS
    if suffix_of(path) in {".jsonl", ".json", ".ndjson"}:
        lines = list(json_lines(path))
        yield from (line for line in lines if isinstance(line, Drop))
        table = _json_table([line for line in lines if not isinstance(line, Drop)])
    else:
        table = read_table(path, {"audio": AUDIO_COLUMNS, texts[0]: texts})

    audio, text = _column(table, AUDIO_COLUMNS), _column(table, texts)
    if audio is None or text is None:
        lacking = "audio" if audio is None else texts[0]
        raise InputError(f"{path} has no field '{lacking}'. It has: {', '.join(table.columns)}.")
    starts, ends = _times(table, path)
    names, speakers, recordings = (
        _cells(table, choices) for choices in (ID_COLUMNS, SPEAKER_COLUMNS, RECORDING_COLUMNS)
    )
    for line, file, words, start, end, name, speaker, recording in zip(
        table.index, audio, text, starts, ends, names, speakers, recordings, strict=True
    ):
        if not file:
            yield Drop(f"{path.name}:{line}", "row names no audio file")
        elif math.isinf(start) or math.isinf(end):
            yield Drop(f"{path.name}:{line}", "segment's times are impossible")
        elif pd.isna(start) and not pd.isna(end):
            yield Drop(f"{path.name}:{line}", "row has an end time but no start time")
        else:
            stem = file.replace("\\", "/").removesuffix(Path(file).suffix)
            found = find_audio(clips + file, path)
            span = AudioSpan(found, 0.0 if pd.isna(start) else start, None if pd.isna(end) else end)
            default_name = stem if pd.isna(start) else f"{stem}-{round(start * 1000):08d}"
            yield utterance(name or default_name, recording or stem, words, span, speaker)


def _json_table(lines: list[tuple[str, dict[str, object]]]) -> pd.DataFrame:
    rows = [
        {column_name(k): "" if v is None else str(v) for k, v in row.items()} for _, row in lines
    ]
    numbers = [int(place.rpartition(":")[2]) for place, _ in lines]
    return pd.DataFrame(rows, index=numbers, dtype=TEXT).fillna("")


def _column(table: pd.DataFrame, choices: tuple[str, ...]) -> pd.Series | None:
    name = find_column(table.columns, choices)
    return None if name is None else table[name]


def _cells(table: pd.DataFrame, choices: tuple[str, ...]) -> Iterator[str]:
    column = _column(table, choices)
    return iter([""] * len(table) if column is None else column)


def _times(table: pd.DataFrame, path: Path) -> tuple[pd.Series, pd.Series]:
    """Without a start column a row is its whole file, and a duration only describes it."""
    start, end = _column(table, _START_COLUMNS), _column(table, _END_COLUMNS)
    if start is not None and start.name == "onset" and end is None:
        end = _column(table, ("offset",))  # alone, as NeMo writes it, an offset is the start
    unknown = pd.Series(float("nan"), table.index)
    starts = unknown if start is None else _seconds(start, path)
    if end is not None:
        return starts, _seconds(end, path)
    if start is not None and "duration" in table:
        return starts, starts + _seconds(table["duration"], path)
    return starts, unknown


def _seconds(cells: pd.Series, path: Path) -> pd.Series:
    is_clock = cells.str.fullmatch(_CLOCK)
    parts = cells[is_clock].str.replace(",", ".").str.extract(_CLOCK).replace("", "0").fillna("0")
    clock = parts.astype(float).mul([3600, 60, 1]).sum(axis=1)
    return read_numbers(cells.where(~is_clock, ""), path).fillna(clock)


LAYOUT = Layout("a CSV or JSON Lines manifest", 50, open_manifest)
