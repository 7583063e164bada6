"""All that tells one set of results from another. Statistics never pool across keys."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from corpora.io.numbers import is_missing, read_numbers

NONE = "none"


class Key(NamedTuple):
    model: str
    revision: str
    component: str
    experiment: str
    control: str = NONE
    seed: int = 0
    variant: str = NONE

    @property
    def is_main(self) -> bool:
        return self.control == NONE and self.variant == NONE

    @property
    def checkpoint(self) -> tuple[str, str]:
        return self.model, self.revision

    @property
    def condition(self) -> tuple[str, str, str, str]:
        """What a result shares with its controls and variants: the CONDITION_COLUMNS."""
        return self.model, self.revision, self.component, self.experiment

    def label(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with this key's columns in front."""
        return pd.concat([pd.DataFrame(self._asdict(), index=table.index), table], axis=1)

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        if table.empty:
            return table
        return table[(table[KEY_COLUMNS] == list(self)).all(axis=1)]


KEY_COLUMNS = list(Key._fields)
CONDITION_COLUMNS = ["model", "revision", "component", "experiment"]
KEY_ROLES = dict.fromkeys(KEY_COLUMNS, ()) | {"model": ("model_name", "model_id")}


def keys_of(table: pd.DataFrame) -> list[Key]:
    if table.empty:
        return []
    return [Key(*row) for row in table[KEY_COLUMNS].drop_duplicates().itertuples(index=False)]


def default_key(path: Path) -> Key:
    """The key of a user's table that has none of its columns."""
    return Key(path.name.split(".")[0], NONE, NONE, NONE)


def read_key_column(cells: pd.Series, path: Path) -> pd.Series:
    """One of KEY_COLUMNS from a user's table. Letter case counts only in a model's name."""
    if cells.name == "seed":
        return read_numbers(cells, path, whole=True).fillna(0).astype(int)
    labels = cells if cells.name in ("model", "revision") else cells.str.lower()
    return labels.mask(is_missing(cells), getattr(default_key(path), str(cells.name)))


def short_revision(revision: str) -> str:
    """A hash is cut. A name is not, since the steps of a sweep may differ in their last digit."""
    return revision[:12] if re.fullmatch(r"[0-9a-f]{16,}", revision) else revision


def checkpoint_names(checkpoints: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """By model and revision, the shortest name that tells each from the others."""
    distinct = list(dict.fromkeys(checkpoints))
    revisions = Counter(model for model, _ in distinct)
    namesakes = Counter(Path(model).name for model in revisions)
    names = {}
    for model, revision in distinct:
        name = Path(model).name if namesakes[Path(model).name] == 1 else model
        is_swept = revisions[model] > 1
        names[model, revision] = f"{name} at {short_revision(revision)}" if is_swept else name
    return names


def view_names(rows: pd.DataFrame) -> list[str]:
    """The name of each row's checkpoint, and its component if it is a speech model's."""
    views = list(zip(rows["model"], rows["revision"], rows["component"], strict=True))
    names = checkpoint_names(view[:2] for view in views)
    return [
        names[model, revision] + f" {component}" * (component in ("encoder", "decoder"))
        for model, revision, component in views
    ]
