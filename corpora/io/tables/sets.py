"""Noticing a column that splits a table into sets which must not be pooled."""

from collections.abc import Iterable

import pandas as pd

_MOST_SHARED = 0.8
_MOST_MATCHED = 0.7


def splitting_column(rows: pd.DataFrame, unit: list[str], others: Iterable[str]) -> str | None:
    """The first of `others` whose values are parallel sets of rows, such as two models.

    Sets are parallel when they list mostly the same units, each about as often. A property of
    the unit fails the first test, and a property of single rows the second.
    """
    units = rows.groupby(unit, observed=True, sort=False, dropna=False).ngroup()
    if not units.duplicated().any():
        return None
    return next((name for name in others if _are_parallel(units, rows[name])), None)


def _are_parallel(units: pd.Series, labels: pd.Series) -> bool:
    labels = labels.fillna("")
    sizes = labels[labels != ""].value_counts()
    if len(sizes) < 2:
        return False
    first, second = (
        units[(labels == label).to_numpy(bool)].value_counts() for label in sizes.index[:2]
    )
    shared = first.index.intersection(second.index)
    # Two values of a measurement can meet in a few units by chance.
    is_broad = len(shared) >= max(2, units.nunique() / (2 * len(sizes)), units.nunique() / 20)
    return bool(
        is_broad
        and len(shared) >= _MOST_SHARED * min(len(first), len(second))
        and (first[shared] == second[shared]).mean() >= _MOST_MATCHED
    )
