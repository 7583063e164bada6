"""Responses in a plain table: to words, to sentences, or as scans beside timed words."""

from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.io.numbers import read_numbers
from corpora.io.tables import columns_of, first_line_where, read_table
from corpora.ledger import Ledger
from corpora.responses.dataset import Dataset, sentence_dataset, series_dataset, word_dataset
from corpora.responses.matching import numbered, texts_from

_TEXT = {"text": ("text_id", "item", "story", "passage")}
_UNITS = {**_TEXT, "position": ("word_number", "zone"), "word": ("sentence",)}
_RESPONSE = {"response": ("rt", "reading_time", "bold")}


def read_tidy(path: Path) -> Dataset:
    name = path.name.split(".")[0]
    cells = numbered(read_table(path, _UNITS | _RESPONSE), path)
    texts = texts_from(cells, path)
    index = cells["position"] - cells.groupby("text")["position"].transform("min")
    is_by_word = "word" in columns_of(path, _UNITS | _RESPONSE)
    build = word_dataset if is_by_word else sentence_dataset
    return build(
        name,
        texts,
        _responses(cells, path).assign(index=index),
        Ledger(f"read: {name}", "responses"),
    )


def read_tidy_series(words_path: Path, scans_path: Path) -> Dataset:
    name = words_path.parent.name
    words = numbered(read_table(words_path, _UNITS | {"onset": ()}), words_path)
    cells = read_table(scans_path, _TEXT | {"time": ()} | _RESPONSE)
    seconds = {
        words_path: read_numbers(words["onset"], words_path),
        scans_path: read_numbers(cells["time"], scans_path),
    }
    for path, values in seconds.items():
        if values.isna().any():
            raise InputError(f"{path}, line {first_line_where(values.isna())}, has no time.")
    if (repeated := words.duplicated(["text", "position"])).any():
        raise InputError(
            f"{words_path}, line {first_line_where(repeated)}, repeats a word. List each once."
        )
    timed = words.assign(onset=seconds[words_path]).sort_values("position")
    onsets = {str(id): own.to_numpy(float) for id, own in timed.groupby("text")["onset"]}
    scans = _responses(cells, scans_path).assign(time=seconds[scans_path])
    return series_dataset(
        name, texts_from(words, words_path), onsets, scans, Ledger(f"read: {name}", "responses")
    )


def _responses(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    measure = cells["measure"].str.lower() if "measure" in cells else "response"
    region = cells.get("region", cells.get("voxel", ""))
    return cells[["text"]].assign(
        measure=measure, region=region, response=read_numbers(cells["response"], path)
    )
