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
from corpora.responses.dataset import Dataset, series_dataset, word_dataset
from corpora.responses.haemodynamics import SCAN_SECONDS
from corpora.responses.matching import match_words, numbered, stack_measures, texts_from

WORDS_FILE = "all_stories.tok"
SCAN_COLUMNS = dict.fromkeys(("uid", "network", "story", "roi", "t_1"), ())

_WORD_COLUMNS = {"text": ("item",), "position": ("zone",), "word": ()}
_READING_TIMES = {
    "processed_wordinfo.tsv": ("mean_rt", "meanitemrt"),
    "processed_rts.tsv": ("rt", "rt"),
}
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
    """`files` are the folder's files, by lower-case name."""
    texts, ledger = _texts(files), Ledger("read: naturalstories", "responses")
    parts = []
    for name, (measure, column) in _READING_TIMES.items():
        if path := files.get(name):
            words = numbered(read_table(path, {**_WORD_COLUMNS, column: ()}), path)
            parts.append(
                match_words(stack_measures(words, {measure: column}, path), texts, path, ledger)
            )
    if not parts:
        raise InputError(
            f"There is no processed_wordinfo.tsv or processed_RTs.tsv beside {files[WORDS_FILE]}."
        )
    return word_dataset("naturalstories", texts, pd.concat(parts), ledger)


def read_scans(path: Path, files: dict[str, Path], first_scan: float | None) -> Dataset:
    """Each region is fitted over all listeners, and each network is a measure."""
    onsets_path = next((file for name, file in files.items() if "onsets" in name), None)
    if onsets_path is None:
        raise InputError(
            f"{path} needs a table beside it named like word_onsets.tsv: item, zone, word, onset."
        )
    if first_scan is None:
        raise InputError(
            f"{path} does not say when its scans began. Give the time of T_1 in seconds from the"
            " story's start with --first-scan: 0, or -16 if 16 s of fixation came first."
        )
    texts, ledger = _texts(files), Ledger("read: naturalstories-fmri", "responses")
    timed = numbered(read_table(onsets_path, {**_WORD_COLUMNS, "onset": ()}), onsets_path)
    timed = match_words(
        stack_measures(timed, {"onset": "onset"}, onsets_path), texts, onsets_path, ledger
    )
    onsets = {id: np.full(len(words), np.nan) for id, words in texts.items()}
    for id, own in timed.groupby("text"):
        onsets[str(id)][own["index"]] = own["response"]

    table = read_table(path, SCAN_COLUMNS)
    stories = table["story"].str.lower().str.replace(r"\W|_", "", regex=True)
    stories = stories.replace({name: str(number) for number, name in enumerate(_STORIES, 1)})
    labels = pd.DataFrame(
        {"text": stories, "measure": table["network"].str.lower(), "region": table["roi"]}
    )
    scans = pd.concat(
        labels.assign(
            time=first_scan + (int(match[1]) - 1) * SCAN_SECONDS,
            response=read_numbers(table[column], path),
        )
        for column in table.columns
        if (match := re.fullmatch(r"t_(\d+)", column))
    )
    is_known = scans["text"].isin(list(texts))
    ledger.drop_all(
        (f"line {line}" for line in scans.index[~is_known]), "story is not in Natural Stories"
    )
    heard = {id: words for id, words in texts.items() if id in set(stories)}
    dataset = series_dataset("naturalstories-fmri", heard, onsets, scans[is_known], ledger)
    untimed = sum(int(np.isnan(onsets[id]).sum()) for id in heard)
    note = (
        f"naturalstories-fmri: scan T_1 is taken at {first_scan:g} s; {untimed} words have no onset"
        " and are left out."
    )
    return replace(dataset, notes=[note])


def _texts(files: dict[str, Path]) -> dict[str, list[str]]:
    if WORDS_FILE not in files:
        raise InputError(f"Natural Stories needs its {WORDS_FILE} in the folder.")
    path = files[WORDS_FILE]
    return texts_from(numbered(read_table(path, _WORD_COLUMNS), path), path)
