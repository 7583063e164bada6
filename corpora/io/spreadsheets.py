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
    guarded = {
        str(name): cells.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
        for name, cells in table.items()
        if not pd.api.types.is_numeric_dtype(cells)
    }
    with replacing(path) as scratch:
        header = [as_text(str(name)) for name in table.columns]
        table.assign(**guarded).to_csv(scratch, index=False, header=header, lineterminator="\n")
