"""The kinds of result, and the rows and names that each one shows."""

from collections.abc import Mapping

import pandas as pd

from speechprobe.keys import view_names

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
    return rows.assign(view=view_names(rows))


def word_at(at: str) -> str:
    return _WORDS.get(at, f"the word in “{at}”")
