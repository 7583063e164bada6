"""Responses in a plain table: to words, to sentences, or as scans beside timed words."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.io.numbers import ANSWERS, is_missing, read_numbers
from corpora.io.tables import (
    NO_CHOICE,
    Chosen,
    Table,
    column_name,
    find_column,
    first_line_where,
    listed,
    open_table,
    read_table,
    splitting_column,
)
from corpora.ledger import Ledger
from corpora.responses.dataset import Dataset, sentence_dataset, series_dataset, word_dataset
from corpora.responses.matching import numbered, texts_from

_TEXT = {"text": ("text_id", "item", "story", "passage")}
_UNITS = {**_TEXT, "position": ("word_number", "zone"), "word": ("sentence",)}
_READING_TIMES = ("rt", "reading_time", "rt_ms")
_ACCURACIES = ("correct", "accuracy", "acc")
_RESPONSE = {"response": (*_READING_TIMES, "bold")}
# What can tell apart the responses to one word or scan. Only the last two are pooled.
_SETS = {
    "measure": (),
    "region": ("voxel", "roi"),
    "subject": (
        *("participant", "reader", "listener", "subj", "sub", "pid", "uid", "worker"),
        *("subject_id", "participant_id", "reader_id", "subj_id", "worker_id", "subject_nr"),
    ),
    "repeat": ("repetition", "session", "run"),
}
RESPONSE_ROLES = (*_RESPONSE, *_SETS)


def read_tidy(path: Path, chosen: Chosen = NO_CHOICE) -> Dataset:
    name = path.name.split(".")[0]
    table = open_table(path, _UNITS | _RESPONSE, _SETS, chosen)
    cells = numbered(table.read(), path)
    texts = texts_from(cells, path)
    index = cells["position"] - cells.groupby("text")["position"].transform("min")
    is_by_sentence = column_name(table.taken["word"]) == "sentence"
    dataset = (sentence_dataset if is_by_sentence else word_dataset)(
        name,
        texts,
        _responses(table, cells, ["text", "position"]).assign(index=index),
        Ledger(f"read: {name}", "responses"),
    )
    return replace(dataset, roles=(*table.roles,))


def read_tidy_series(words_path: Path, scans_path: Path, chosen: Chosen = NO_CHOICE) -> Dataset:
    name = words_path.parent.name
    words = numbered(read_table(words_path, _UNITS | {"onset": ()}, chosen=chosen), words_path)
    table = open_table(scans_path, _TEXT | {"time": ()} | _RESPONSE, _SETS, chosen)
    cells = table.read()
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
    onsets = {str(id): times.to_numpy(float) for id, times in timed.groupby("text")["onset"]}
    scans = _responses(table, cells, ["text", "time"]).assign(time=seconds[scans_path])
    dataset = series_dataset(
        name, texts_from(words, words_path), onsets, scans, Ledger(f"read: {name}", "responses")
    )
    return replace(dataset, roles=(*_UNITS, "onset", *table.roles))


def read_responses(path: Path, unit_of_line: pd.Series, chosen: Chosen) -> pd.DataFrame:
    """The responses on these lines of a table, with each one's unit as its `text`."""
    table = open_table(path, {"response": (*_RESPONSE["response"], *_ACCURACIES)}, _SETS, chosen)
    cells = table.read().loc[unit_of_line.index]
    answers = cells["response"].str.lower().map(ANSWERS)
    is_given = ~is_missing(cells["response"])
    if answers[is_given].notna().all():
        cells["response"] = answers.map("{:g}".format).where(is_given, "")
    elif not cells["response"][is_given].str.contains(r"\d").any():
        raise InputError(
            f"{path}: '{table.taken['response']}' is neither numbers nor right and wrong answers."
            f" Choose among {listed(table.header.names)} with --column response=NAME."
        )
    if "measure" not in cells:
        cells["measure"] = table.taken["response"]
    cells = cells.assign(text=unit_of_line)
    if "region" in cells and "region" not in chosen and not _is_of_brain(table, cells, ["text"]):
        known = ["text", *(role for role in _SETS if role in cells and role != "region")]
        if splitting_column(cells, known, ["region"]):
            raise InputError(
                f"{path}: '{table.taken['region']}' splits the rows of each item. Keep the region"
                " that its word is in, or give each region an item and add another --on."
            )
    return _responses(table, cells, ["text"])


def _responses(table: Table, cells: pd.DataFrame, unit: list[str]) -> pd.DataFrame:
    """`unit` names the columns that say which word or scan a row responds to."""
    measures = cells["measure"].str.lower() if "measure" in cells else "response"
    cells = cells.assign(measure=measures)
    if "region" in cells and "region" not in table.chosen and not _is_of_brain(table, cells, unit):
        table, cells = table.choosing({"region": ""}), cells.drop(columns="region")
    table.announce()
    known = [*unit, *(role for role in _SETS if role in cells)]
    others = [name for name in cells.columns if name not in table.roles]
    if name := splitting_column(cells, known, others):
        raise InputError(
            f"{table.path}: the column '{name}' splits the rows into parallel sets. Say what they"
            f" are with --column subject={name} or repeat={name}, which are pooled, or with"
            f" measure={name} or region={name}, which are fitted apart."
        )
    response = read_numbers(cells["response"].rename(table.taken["response"]), table.path)
    return cells[["text", "measure"]].assign(region=cells.get("region", ""), response=response)


def _is_of_brain(table: Table, cells: pd.DataFrame, unit: list[str]) -> bool:
    """Regions of the brain respond to the same words. Regions of a sentence share them out."""
    if find_column([table.taken["response"]], _READING_TIMES):
        return False
    trial = [*unit, "measure", *(["subject"] if "subject" in cells else [])]
    share = (cells.groupby(trial)["region"].nunique() > 1).mean()
    if 0 < share < 0.5:
        name = table.taken["region"]
        raise InputError(
            f"{table.path}: few words have responses in several values of '{name}'. If it holds"
            f" regions of the brain, say --column region={name}; if not, --column region=."
        )
    return bool(share)
