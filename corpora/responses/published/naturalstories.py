"""Natural Stories (Futrell et al. 2021): self-paced reading, and fMRI while listening."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from corpora.errors import InputError
from corpora.io.numbers import read_numbers
from corpora.io.tables import read_table
from corpora.ledger import Ledger
from corpora.responses.dataset import (
    Dataset,
    Floats,
    Texts,
    drop_responses,
    series_dataset,
    word_dataset,
)
from corpora.responses.haemodynamics import SCAN_SECONDS
from corpora.responses.matching import (
    match_words,
    natural_order,
    numbered,
    stack_measures,
    texts_from,
)

WORDS_FILE = "all_stories.tok"
SCAN_COLUMNS = dict.fromkeys(("uid", "network", "story", "roi", "t_1"), ())
FIRST_SCAN = -16.0  # seconds: eight scans precede each story
READING_TIMES = {  # each file's measure and column, the better file first
    "processed_rts.tsv": ("rt", "rt"),
    "processed_wordinfo.tsv": ("mean_rt", "meanitemrt"),
}

_WORD_COLUMNS = {"text": ("item",), "position": ("zone",), "word": ()}
_STORIES = (
    "boar",
    "aqua",
    "matchstickseller",
    "kingofbirds",
    "elvis",
    "mrsticky",
    "highschool",
    "roswell",
    "tulips",
    "tourettes",
)


def read_reading_times(files: dict[str, Path]) -> Dataset:
    """Times by reader (`rt`) and their means (`mean_rt`), from the files by lower-case name.

    Where both files are there, the means too come from the times by reader, which the authors
    keep up to date.
    """
    texts, ledger = _texts(files), Ledger("read: naturalstories", "responses")
    name = next((name for name in READING_TIMES if name in files), None)
    if name is None:
        raise InputError(
            f"There is no processed_RTs.tsv or processed_wordinfo.tsv beside {files[WORDS_FILE]}."
        )
    path, (measure, column) = files[name], READING_TIMES[name]
    words = numbered(read_table(path, {**_WORD_COLUMNS, column: ()}), path)
    times = match_words(stack_measures(words, {measure: column}, path), texts, path, ledger)
    dataset = word_dataset("naturalstories", texts, times, ledger)
    if not files.keys() >= READING_TIMES.keys():
        return dataset
    means = [
        replace(block, weights=np.ones_like(block.weights), scatter=np.zeros_like(block.scatter))
        for block in dataset.measures["rt"]
    ]
    ledger.kept += sum(len(block.rows) for block in means)
    note = f"naturalstories: mean_rt is computed from {path.name}; the file of means is not read."
    return replace(dataset, measures={"mean_rt": means, **dataset.measures}, notes=[note])


def read_scans(path: Path, files: dict[str, Path], first_scan: float | None) -> Dataset:
    """First listenings, z-scored. Each network is a measure, and a region pools its listeners."""
    first_scan = FIRST_SCAN if first_scan is None else first_scan
    texts, ledger = _texts(files), Ledger("read: naturalstories-fmri", "responses")
    onsets = _onsets(path, files, texts, ledger)

    table = read_table(path, SCAN_COLUMNS)
    stories = table["story"].map(_story_id)
    is_known = stories.isin(list(texts))
    if not is_known.any():
        raise InputError(
            f"{path} has no story that is in {WORDS_FILE}. Its labels include"
            f" {', '.join(table['story'].unique()[:3])}; what works is like Stories_1_boar_T."
        )
    is_first = _is_first_listening(table.assign(text=stories))
    scans = _z_scored_scans(table, path, first_scan).join(
        pd.DataFrame(
            {"text": stories, "measure": table["network"].str.lower(), "region": table["roi"]}
        )
    )
    for is_wanted, reason in (
        (is_known, "story is not in Natural Stories"),
        (is_first, "not the listener's first hearing of the story"),
    ):
        scans = drop_responses(scans, ~is_wanted.loc[scans.index], reason, ledger)

    heard = {id: words for id, words in texts.items() if id in set(stories)}
    dataset = series_dataset("naturalstories-fmri", heard, onsets, scans, ledger)
    untimed = sum(int(np.isnan(onsets[id]).sum()) for id in heard)
    note = (
        f"naturalstories-fmri: scan T_1 is taken at {first_scan:g} s; each listener's first hearing"
        f" is z-scored by story and region; {untimed} words have no onset and are left out."
    )
    return replace(dataset, notes=[note])


def _onsets(scans: Path, files: dict[str, Path], texts: Texts, ledger: Ledger) -> dict[str, Floats]:
    """Each word's onset in seconds, or NaN."""
    path = next((file for name, file in files.items() if "onsets" in name), None)
    if path is None:
        raise InputError(
            f"{scans} needs a table beside it named like word_onsets.tsv: item, zone, word, onset."
        )
    timed = numbered(read_table(path, {**_WORD_COLUMNS, "onset": ()}), path)
    timed = match_words(stack_measures(timed, {"onset": "onset"}, path), texts, path, ledger)
    onsets = {id: np.full(len(words), np.nan) for id, words in texts.items()}
    for id, story in timed.groupby("text"):
        onsets[str(id)][story["index"]] = story["response"]
    return onsets


def _story_id(label: str) -> str:
    """The number of the story named in a label like Stories_ToM_1_boar_T, or else the label."""
    parts = re.findall(r"[a-z0-9]+", label.lower())
    names = {*parts, "".join(parts)}
    return next((str(number) for number, name in enumerate(_STORIES, 1) if name in names), label)


def _is_first_listening(table: pd.DataFrame) -> pd.Series:
    """Listenings are ordered by the date in the session's name, that name, the run and the line."""
    listening = [name for name in ("session", "run", "story") if name in table]
    heard = table[["uid", "text", *listening]]

    def when(line: int) -> tuple[object, ...]:
        session, run = (table[name][line] if name in table else "" for name in ("session", "run"))
        return re.findall(r"20\d{6}", session), natural_order(session), natural_order(run)

    in_order = heard.loc[sorted(heard.drop_duplicates().index, key=when)]
    first = pd.MultiIndex.from_frame(in_order.drop_duplicates(["uid", "text"]))
    is_repeated = table.duplicated([*heard.columns, "network", "roi"])
    return ~is_repeated & pd.MultiIndex.from_frame(heard).isin(first)


def _z_scored_scans(table: pd.DataFrame, path: Path, first_scan: float) -> pd.DataFrame:
    """The `time` and `response` of each scan, indexed by its line. A flat series has no z."""
    series = pd.DataFrame(
        {
            first_scan + (int(match[1]) - 1) * SCAN_SECONDS: read_numbers(table[column], path)
            for column in table.columns
            if (match := re.fullmatch(r"t_(\d+)", column))
        }
    ).sort_index(axis=1)
    spread = series.std(axis=1).where(series.max(axis=1) > series.min(axis=1))
    z = series.sub(series.mean(axis=1), axis=0).div(spread, axis=0)
    # The table is as wide as the longest story, so empty cells at a row's end are no scans.
    lines, columns = np.nonzero(series.bfill(axis=1).notna())
    return pd.DataFrame(
        {"time": z.columns[columns], "response": z.to_numpy()[lines, columns]}, z.index[lines]
    )


def _texts(files: dict[str, Path]) -> dict[str, list[str]]:
    if WORDS_FILE not in files:
        raise InputError(f"Natural Stories needs its {WORDS_FILE} in the folder.")
    path = files[WORDS_FILE]
    return texts_from(numbered(read_table(path, _WORD_COLUMNS), path), path)
