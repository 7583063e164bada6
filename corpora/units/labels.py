"""Labels of units: something known of each, which a probe may predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from corpora.io.numbers import is_missing, is_numeric, read_numbers
from corpora.io.tables import column_name, find_column
from corpora.units.table import COLUMNS

_NAMES = ("item", "segment", "recording", "speaker", "word", "text", "phone")  # never quantities
_IDS = ("item", "segment")
_MOSTLY = 0.8


@dataclass(frozen=True)
class Label:
    """A value for each unit, by `item`. Floats are a number to predict, and anything else a class.

    `lacking` is why some have no value. `stand_in` names what took the place of unknown values.
    """

    name: str
    values: pd.Series
    lacking: str = "unit has no value for the label"
    stand_in: str = ""


def column_meant(names: Sequence[str], name: str) -> str | None:
    """The column of units that a user means, whatever its letter case.

    Their own `item` or `segment`, which may well recur over the rows, comes before our ids.
    """
    name = column_name(name) if column_name(name) in COLUMNS else name
    others = [column for column in names if column not in _IDS]
    spellings = [name, f"items_{name}", f"corpus_{name}"]
    return find_column(others, spellings) or find_column(names, [name])


def column_label(units: pd.DataFrame, column: str, is_categorical: bool = False) -> Label:
    """A column as a label: a number if it has over two numeric values, and else classes.

    Numbers among which a few cells are text are refused, as they would else pass for classes.
    """
    cells = units[column].reset_index(drop=True)
    if not is_categorical and (numbers := numbers_in(cells)) is not None:
        if numbers.nunique() > 2:
            return Label(column, numbers.astype(float).set_axis(units["item"]))
        cells = cells.where(numbers.notna())
    names = cells.convert_dtypes().astype("str").str.strip()
    return Label(column, names.where(cells.notna() & (names != "")).set_axis(units["item"]))


def numbers_in(cells: pd.Series) -> pd.Series | None:
    """A column of units as numbers, however a table wrote them. None if it holds names."""
    if cells.name in _NAMES or isinstance(cells.dtype, pd.CategoricalDtype):
        return None
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    written = cells.astype("str").fillna("").str.strip()
    given = written[~is_missing(written)].drop_duplicates()
    if given.empty or given.str.match(r"0\d").any():  # 007 is a name
        return None
    if not is_numeric(given) and given.str.fullmatch(r"[-+−]?[\d.,]+").mean() < _MOSTLY:
        return None
    by_row = written.set_axis(range(1, len(written) + 1))
    return read_numbers(by_row, Path("The table of units")).set_axis(cells.index)
