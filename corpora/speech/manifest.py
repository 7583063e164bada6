"""A table or JSON Lines file with one row for each utterance, and Common Voice, which is one."""

import math
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.files import json_lines, suffix_of
from corpora.numbers import read_numbers
from corpora.records import AudioSpan, Drop, Entries
from corpora.speech.paths import find_audio
from corpora.tables import TEXT, column_name, find_column, read_table
from corpora.transcripts import utterance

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
