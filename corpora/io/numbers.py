"""Columns of numbers, written with a decimal point or a decimal comma."""

from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.io.tables import first_line_where

ANSWERS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "correct", "right", "hit"), 1.0),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "incorrect", "wrong", "miss"), 0.0),
}

_MISSING = ["", "na", "nan", "n/a", "#n/a", "null", "none", ".", "-", "#num!", "#div/0!"]
_PLAIN = r"[+-]?(?:(?:0|[1-9]\d{0,14})(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?"
_SPACED_THOUSANDS = "[ '’\u00a0\u202f](\\d{3})"


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(_MISSING)


def is_numeric(cells: pd.Series) -> bool:
    given = _tidy(cells[~is_missing(cells)])
    return bool(_fits(given, ".", ",").all() or _fits(given, ",", ".").all())


def numbers_if_plain(cells: pd.Series) -> pd.Series:
    """Numbers if each cell is plainly one or is missing, and else the text. 007 stays text."""
    given = cells[~is_missing(cells)]
    if given.empty or not given.str.fullmatch(_PLAIN).all():
        return cells
    numbers: pd.Series = pd.to_numeric(given.astype(object))
    return numbers.reindex(cells.index)


def read_numbers(cells: pd.Series, path: Path, whole: bool = False) -> pd.Series:
    """Floats, with NaN for missing cells. The column as a whole settles what a comma means."""
    given = _tidy(cells[~is_missing(cells)])
    plain = given.str.fullmatch(r"-?\d+" if whole else r"-?(?:\d+(?:\.\d+)?(?:e[+-]?\d+)?|inf)")
    if plain.all() and not _may_group_by_points(given):
        return given.astype(float).reindex(cells.index)

    readings, wrong = [], []
    for decimal, grouping in (".,", ",."):
        fits = _fits(given, decimal, grouping)
        if fits.all():
            values = given.str.replace(grouping, "").str.replace(decimal, ".").astype(float)
            fits = values % 1 == 0 if whole else fits
        if fits.all():
            readings.append(values)
        wrong.append(given.index[~fits.to_numpy(bool)])

    if not readings:
        line = min(wrong, key=len)[0]
        kind = "whole number" if whole else "number"
        raise InputError(f"{path}, line {line}: '{cells[line]}' in '{cells.name}' is not a {kind}.")
    if len(readings) == 2 and not readings[0].equals(readings[1]):
        line = first_line_where(readings[0] != readings[1])
        raise InputError(
            f"{path}, line {line}: '{cells[line]}' in '{cells.name}' could mean "
            f"{readings[0][line]:g} or {readings[1][line]:g}. Save the column with decimal "
            "points in every row and without thousands separators."
        )
    return readings[0].reindex(cells.index)


def _may_group_by_points(cells: pd.Series) -> bool:
    """Among whole hundreds, as in 850, 920 and 1.204, a point may be no decimal point."""
    is_mostly_hundreds = 2 * cells.str.fullmatch(r"\d{3}").sum() > len(cells)
    return bool(is_mostly_hundreds and _fits(cells, ",", ".").all())


def _tidy(cells: pd.Series) -> pd.Series:
    return cells.str.lower().str.replace(_SPACED_THOUSANDS, r"\1", regex=True).str.replace("−", "-")


def _fits(cells: pd.Series, decimal: str, grouping: str) -> pd.Series:
    integer = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+)"
    number = rf"(?:{integer}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?"
    return cells.str.fullmatch(rf"[+-]?(?:{number}|inf)")
