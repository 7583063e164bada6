"""Responses to the user's own items, spoken or written."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from corpora.errors import InputError
from corpora.io.numbers import is_missing, is_numeric, read_numbers
from corpora.io.tables import Chosen, find_column, listed
from corpora.language.words import fold, word_spans
from corpora.ledger import Ledger
from corpora.responses import tidy
from corpora.responses.dataset import Dataset, Floats, Stimulus, drop_responses, unit_measures

MAX_LEVELS = 50


def item_dataset(
    path: Path,
    item_of_line: pd.Series,
    units: pd.DataFrame,
    covariates: pd.DataFrame,
    chosen: Chosen,
) -> Dataset:
    """The responses in `path`, whose lines answer these items. A line with none is left out.

    `covariates` are by item. Items with the same words are one text, and so stay in one fold.
    """
    name, ledger = path.name.split(".")[0], Ledger(f"read: {path.name}", "responses")
    units = units.assign(words=[*map(_words, units["text"])]).sort_values("words", kind="stable")
    predictors = _baseline(units, covariates.loc[units["item"]])
    # A table with a row for each trial lists an item many times.
    place = units.filter(["segment", "char_start", "char_end", "start", "end"])
    same = place.join(pd.DataFrame(predictors, units.index))
    rows = same.groupby([*same.columns], sort=False).ngroup()
    is_first = ~rows.duplicated().to_numpy()

    responses = tidy.read_responses(path, item_of_line.map(rows.set_axis(units["item"])), chosen)
    is_lost = responses["text"].isna()
    responses = drop_responses(responses, is_lost, "its item cannot be read", ledger)
    measures = unit_measures(responses.assign(row=responses["text"].astype(int)), ledger)

    units = units[is_first].reset_index(drop=True)
    row_texts, texts = units["words"].factorize()
    stimuli = [Stimulus(text, text, []) for text in texts]
    return Dataset(name, stimuli, predictors[is_first], row_texts, measures, ledger, units=units)


def read_covariates(rows: pd.DataFrame, names: Sequence[str], path: Path) -> pd.DataFrame:
    """These columns of the items as numbers. One of labels gives a column for each label."""
    parts: list[pd.Series | pd.DataFrame] = []
    for wanted in names:
        if not (name := find_column(rows.columns, [wanted])):
            raise InputError(
                f"{path.name} has no column '{wanted}'. It has: {listed([*rows.columns])}."
            )
        cells = rows[name]
        if (is_empty := is_missing(cells) if is_numeric(cells) else cells == "").any():
            raise InputError(
                f"The item '{is_empty.idxmax()}' has no {name}. Fill it in, or take the row out."
            )
        if is_numeric(cells):
            parts.append(read_numbers(cells, path))
        elif cells.nunique() > MAX_LEVELS:
            raise InputError(
                f"The covariate '{name}' is not all numbers, and has more than {MAX_LEVELS} labels."
            )
        else:
            parts.append(pd.get_dummies(cells.str.casefold(), prefix=name, dtype=float))
    return pd.concat([rows[[]], *parts], axis=1)


def _words(text: str) -> str:
    return " ".join(fold(text[first:last]) for first, last in word_spans(text))


def _baseline(units: pd.DataFrame, covariates: pd.DataFrame) -> Floats:
    durations = [np.log(units["duration"])] if "duration" in units else []
    return np.column_stack([units["position"], *durations, covariates]).astype(float)
