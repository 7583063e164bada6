"""Responses to the user's own items, spoken or written."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csgraph

from corpora.errors import InputError
from corpora.io.numbers import is_missing, is_numeric, read_numbers
from corpora.io.tables import Chosen, find_column, first_line_where, listed
from corpora.language.words import fold, word_spans
from corpora.ledger import Ledger
from corpora.responses import tidy
from corpora.responses.dataset import Dataset, Floats, Stimulus, drop_responses, unit_measures
from corpora.units.items import Items

MAX_LEVELS = 50

_ITEM_SETS = ("item_set", "item", "item_id", "item_number", "item_no", "item_nr")
_FEWEST_SETS = 3


def item_dataset(
    path: Path,
    item_of_line: pd.Series,
    units: pd.DataFrame,
    covariates: pd.DataFrame,
    texts: pd.Series,
    chosen: Chosen,
) -> Dataset:
    """The responses in `path`, whose lines answer these items. A line with none is left out.

    `covariates` and `texts` are by item. The items of one text stay in one fold.
    """
    name, ledger = path.name.split(".")[0], Ledger(f"read: {path.name}", "responses")
    units = units.assign(words=units["item"].map(texts)).sort_values("words", kind="stable")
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
    row_texts, names = units["words"].factorize()
    stimuli = [Stimulus(text, text, []) for text in names]
    baseline, roles = predictors[is_first], (*tidy.RESPONSE_ROLES, "item_set")
    return Dataset(name, stimuli, baseline, row_texts, measures, ledger, units=units, roles=roles)


def texts_of(items: Items, chosen: Chosen, path: Path) -> pd.Series:
    """By item, the words of its text. The versions of an item set all get those of the first.

    Versions differ in a word or two and share their item's effect, which a fit could look up.
    """
    words = items.units["text"].map(_words).set_axis(items.units["item"])
    repeating = [str(name) for name, cells in items.rows.items() if not cells.is_unique]
    usual = find_column(repeating, _ITEM_SETS) or ""
    if not (wanted := chosen.get("item_set", usual)):
        return words
    cells = _column(items.rows, wanted, path)[words.index]
    (of_text, texts), (of_set, sets) = words.factorize(), cells.mask(is_missing(cells)).factorize()
    in_set, size = of_set >= 0, len(texts) + len(sets)
    links = np.ones(in_set.sum()), (of_text[in_set], len(texts) + of_set[in_set])
    count, labels = csgraph.connected_components(coo_array(links, (size, size)), directed=False)
    if count < min(len(texts), _FEWEST_SETS):
        raise InputError(
            f"{path.name}: rows with the same '{cells.name}' stay in one fold, which leaves too few"
            " folds. Name the item sets with --column item_set=NAME, or none with item_set=."
        )
    return words.groupby(labels[of_text]).transform("min")


def read_covariates(items: Items, names: Sequence[str], path: Path) -> pd.DataFrame:
    """By item, these columns as numbers. One of labels gives a column for each label."""
    rows = items.rows.set_axis(items.lines)[items.rows.index.isin(items.units["item"])]
    parts: list[pd.Series | pd.DataFrame] = []
    for wanted in names:
        cells = _column(rows, wanted, path)
        name = str(cells.name)
        if (is_empty := is_missing(cells) if is_numeric(cells) else cells == "").any():
            raise InputError(
                f"{path}, line {first_line_where(is_empty)}, has no {name}. Fill it in, or take the"
                " row out."
            )
        if is_numeric(cells):
            parts.append(read_numbers(cells, path))
        elif cells.nunique() > MAX_LEVELS:
            raise InputError(
                f"The covariate '{name}' is not all numbers, and has more than {MAX_LEVELS} labels."
            )
        else:
            parts.append(pd.get_dummies(cells.str.casefold(), prefix=name, dtype=float))
    return pd.concat([rows[[]], *parts], axis=1).set_axis(items.units["item"])


def _column(rows: pd.DataFrame, wanted: str, path: Path) -> pd.Series:
    if name := find_column(rows.columns, [wanted]):
        return rows[name]
    raise InputError(f"{path.name} has no column '{wanted}'. It has: {listed([*rows.columns])}.")


def _words(text: str) -> str:
    return " ".join(fold(text[first:last]) for first, last in word_spans(text))


def _baseline(units: pd.DataFrame, covariates: pd.DataFrame) -> Floats:
    durations = [np.log(units["duration"])] if "duration" in units else []
    return np.column_stack([units["position"], *durations, covariates]).astype(float)
