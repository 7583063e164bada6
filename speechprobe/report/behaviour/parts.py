"""The kinds of result, and the rows and names that each one shows."""

from collections.abc import Mapping
from pathlib import PurePath

import pandas as pd

Tables = Mapping[str, pd.DataFrame]

KINDS = ("recognition", "lens", "occlude", "patch", "erase")
LENSES = {"logit": "logit lens", "ctc": "CTC lens", "decoder": "DecoderLens"}
_WORDS = {"unit": "the unit", "previous": "the previous word", "next": "the next word"}


def rows_of(tables: Tables, name: str, kind: str) -> pd.DataFrame:
    """A table's rows for one kind of result, without placebos, and each with its `view`."""
    rows = tables.get(name, pd.DataFrame())
    if rows.empty:
        return rows
    is_kind = rows.filter(["edit", "result"]).eq(kind).any(axis=1) | (name == kind)
    rows = rows[is_kind & (rows["control"] == "none")]
    return rows.assign(view=views_of(rows))


def views_of(rows: pd.DataFrame) -> list[str]:
    """Each row's model and component, as short as tells them apart."""
    models = rows[["model", "revision"]].drop_duplicates()["model"]
    short = pd.Series([PurePath(model).name for model in models.unique()])
    views = []
    for model, revision, component in rows[["model", "revision", "component"]].to_numpy():
        parts = [model if (short == PurePath(model).name).sum() > 1 else PurePath(model).name]
        parts += [f"at {revision[:16]}"] * int((models == model).sum() > 1)
        views.append(" ".join(parts + [component] * (component in ("encoder", "decoder"))))
    return views


def word_at(at: str) -> str:
    return _WORDS.get(at, f"the word in “{at}”")
