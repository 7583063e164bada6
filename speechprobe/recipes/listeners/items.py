"""Scored items, from a folder that `apply` wrote, a study's folder, or anyone's table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.io.numbers import is_missing, read_numbers
from corpora.io.spreadsheets import as_text
from corpora.io.tables import Chosen, column_name, first_line_where, read_table
from corpora.responses.trials import Trials, loosely
from speechprobe.keys import KEY_COLUMNS, KEY_ROLES, read_key_column
from speechprobe.runs.scored import SCORE_COLUMNS, read_scored

# These serve a study's verdict: they are replicates of its probe, or are of other words.
_NOT_FITTED = ("shuffled", "permuted", "resampled", "dimensions", "placebo")
_FROM_ITEMS_CSV = ["text", "word", "start", "end"]
_OPTIONAL = dict.fromkeys(SCORE_COLUMNS, ()) | KEY_ROLES
TABLE_ROLES = (*_OPTIONAL,)
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}


@dataclass(frozen=True)
class ScoredItems:
    """Items with their logits.

    `scores` has the SCORE_COLUMNS, and `cells` all that a formula can use. Both are by line. An
    item that has no logit has one row, with no layer. If `item` is only the number of a row in the
    user's table, `might_name_items` are that table's columns.
    """

    path: Path
    scores: pd.DataFrame
    cells: pd.DataFrame
    might_name_items: Sequence[str] = ()

    def refuse_row_numbers(self, trials: Trials) -> None:
        """The trials' item numbers would all join to rows, and mostly to the wrong ones."""
        if "item" not in trials.on.values():
            return
        place = list(trials.on.values()).index("item")
        numbers = {trials.labels[number][place] for number in trials.item_of_trial.unique()}
        for name in self.might_name_items:
            if numbers <= {*map(loosely, self.cells[name].unique())}:
                raise InputError(
                    f"Your items have no ids, so 'item' is only the number of a row, while their"
                    f" '{name}' has the trials' numbers too. Write --on"
                    f" {list(trials.on)[place]}={name}, or give the items a column 'item'."
                )


def items_of_run(folder: Path) -> ScoredItems:
    """The user's own stimuli if the run has scored some, and else a study's test items."""
    if (path := folder / "scored.csv").exists():
        table = read_scored(folder).rename(index=lambda row: row + 2)
        scored = _split(table, path)
        return replace(scored, might_name_items=_beside_row_numbers(table, scored.cells))
    if not (path := folder / "logits.parquet").exists():
        raise InputError(f"{folder} has no scored items. Run `probe` or `apply` there first.")
    logits = pd.read_parquet(path, filters=[("control", "not in", _NOT_FITTED)])
    items = pd.read_csv(folder / "items.csv", dtype=str, keep_default_na=False)
    items = items.drop_duplicates("item").set_index("item")
    described = items.reindex(logits["item"].map(as_text))[_FROM_ITEMS_CSV].set_axis(logits.index)
    table = logits.join(described[described.columns.difference(logits.columns)])
    return _split(table.assign(in_training=False, dropped=""), path)


def items_of_table(path: Path, chosen: Chosen) -> ScoredItems:
    """Read anyone's table. Only `logit` is needed; KEY and `layer` tell its rows apart."""
    optional = {role: names for role, names in _OPTIONAL.items() if role != "logit"}
    cells = read_table(path, {"logit": ()}, optional, chosen)
    table = cells.reindex(columns=cells.columns.union(SCORE_COLUMNS, sort=False), fill_value="")
    flags = table["in_training"].mask(is_missing(table["in_training"]), "").str.lower().map(_FLAGS)
    if flags.isna().any():
        line = first_line_where(flags.isna())
        raise InputError(f"{path}, line {line}: 'in_training' must be true or false.")
    table = table.assign(
        **{name: read_key_column(table[name], path) for name in KEY_COLUMNS},
        layer=read_numbers(cells["layer"], path, whole=True) if "layer" in cells else 0,
        logit=read_numbers(cells["logit"], path),
        in_training=flags.astype(bool),
        dropped=table["dropped"].mask(is_missing(table["dropped"]), ""),
    )
    is_replicate = table["control"].isin(_NOT_FITTED)
    return _split(table if is_replicate.all() else table[~is_replicate], path)


def _split(table: pd.DataFrame, path: Path) -> ScoredItems:
    """Of two columns whose names differ only in case, the first keeps the name."""
    scores = table[SCORE_COLUMNS].astype({"layer": "Int64"})
    if scores[["layer", "logit"]].dropna().empty:
        raise InputError(f"No row of {path} has a layer and a logit.")
    cells = {name: table[name] for name in ("logit", "in_training")}
    for spelled, column in table.drop(columns=SCORE_COLUMNS).items():
        name = column_name(str(spelled))
        # KEY and `layer` are fixed within a fit, so in a formula those names can be the user's.
        if name.removeprefix("items_") in (*KEY_COLUMNS, "layer", "dropped"):
            name = name.removeprefix("items_")
        while name in cells:
            name += "_"
        cells[name] = column if pd.api.types.is_numeric_dtype(column) else _unguarded(column)
    return ScoredItems(path, scores, pd.DataFrame(cells))


def _beside_row_numbers(table: pd.DataFrame, cells: pd.DataFrame) -> list[str]:
    """The user's columns, which come first in scored.csv, unless `item` is one of them."""
    theirs = table.columns[: list(table.columns).index(SCORE_COLUMNS[0])]
    names = [name for name in map(column_name, theirs) if name in cells and name != "logit"]
    is_theirs = any(cells[name].equals(cells["item"]) for name in names)
    return [] if is_theirs else [name for name in names if name != "in_training"]


def _unguarded(cells: pd.Series) -> pd.Series:
    """Without the apostrophe that our own tables put before text such as `-ing`."""
    return cells.astype("str").fillna("").str.replace(r"^'([-=+@])", r"\1", regex=True)
