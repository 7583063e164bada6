"""Writing CSV in which users' text can never become a spreadsheet formula."""

import re
from pathlib import Path

import pandas as pd

from corpora.io.files import replacing

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-](?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?")


def as_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    is_formula = cell.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text is guarded, and booleans are TRUE and FALSE, which R and pandas both read."""
    columns = {number: _spelled(cells) for number, (_, cells) in enumerate(table.items())}
    header = [as_text(str(name)) for name in table.columns]
    with replacing(path) as scratch:
        pd.DataFrame(columns).to_csv(scratch, index=False, header=header, lineterminator="\n")


def _spelled(cells: pd.Series) -> pd.Series:
    """Each distinct value is spelled once, since a long table repeats most of them."""
    if cells.dtype == object:  # 1, 1.0 and True would count as one value
        return pd.Series([_as_cell(value) for value in cells], dtype=object)
    codes, values = (cells.astype("str") if cells.dtype.kind == "M" else cells).factorize()
    spellings = [str(_as_cell(value)) for value in pd.Series(values).array]
    return pd.Series([*spellings, ""], dtype=object).take(codes).reset_index(drop=True)


def _as_cell(value: object) -> object:
    if pd.api.types.is_bool(value):
        return "TRUE" if value else "FALSE"
    return as_text(value) if isinstance(value, str) else value
