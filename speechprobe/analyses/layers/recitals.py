"""Texts that several groups share, as when every speaker reads the same sentences.

Holding out a speaker then holds out no text. Tables here have IN_TEXT, `group` and `value`.
"""

import pandas as pd

IN_TEXT = ["text", "char_start", "char_end", "part"]

_NEARLY_ALL = 0.9


def is_recited(table: pd.DataFrame) -> pd.Series:
    """Which units recur in another group. None counts unless the text settles the label."""
    by_place = table.groupby(IN_TEXT, dropna=False)
    recurs = (by_place["group"].transform("nunique") > 1) & table["text"].notna()
    is_settled = by_place["value"].transform("nunique")[recurs] == 1
    return recurs & (is_settled.mean() >= _NEARLY_ALL)


def is_copy(table: pd.DataFrame) -> pd.Series:
    """Which recited units are not of the first group that has their text."""
    first = table.groupby("text", dropna=False)["group"].transform("first")
    return is_recited(table) & (table["group"] != first)
