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
    with replacing(path) as scratch:
        header = [as_text(str(name)) for name in table.columns]
        as_written(table).to_csv(scratch, index=False, header=header, lineterminator="\n")


def as_written(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its text guarded, and with TRUE and FALSE, which R and pandas both read."""
    changed = {
        str(name): cells.map(_as_cell, na_action="ignore")
        for name, cells in table.items()
        if pd.api.types.is_bool_dtype(cells) or not pd.api.types.is_numeric_dtype(cells)
    }
    return table.assign(**changed)


def _as_cell(value: object) -> object:
    if pd.api.types.is_bool(value):
        return "TRUE" if value else "FALSE"
    return as_text(value) if isinstance(value, str) else value
