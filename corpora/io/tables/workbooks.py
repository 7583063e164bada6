"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from corpora.errors import InputError, first_line
from corpora.io.streams import most_bytes, too_expansive
from corpora.io.tables.rows import HEADER_WITHIN, Header, Row, in_chunks

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})


def workbook_headers(path: Path) -> Iterator[Header]:
    """Each of the first rows of each visible sheet."""
    for sheet in _sheets(path):
        head = dict(islice(_rows(sheet), HEADER_WITHIN))
        for line, cells in head.items():
            chunks = partial(_chunks, path, sheet, line, cells)
            yield Header(cells, chunks, all(head.get(line - 1, [""])), sheet.name)


def _sheets(path: Path) -> Iterator[CalamineSheet]:
    try:
        _check_expansion(path)
        with CalamineWorkbook.from_path(path) as book:
            for sheet in book.sheets_metadata:
                if (sheet.typ, sheet.visible) == (
                    SheetTypeEnum.WorkSheet,
                    SheetVisibleEnum.Visible,
                ):
                    yield book.get_sheet_by_name(sheet.name, load_merged_cells=False)
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError, OSError) as error:
        raise InputError(
            f"Could not read {path} as a workbook ({first_line(error)}). Save it again, or as CSV."
        ) from error


def _check_expansion(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > most_bytes(path):
            raise too_expansive(path)


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    for line, values in enumerate(sheet.iter_rows() if sheet.height else (), 1):
        if values.count("") < len(values):
            yield line, [_as_text(value) for value in values]


def _chunks(
    path: Path, sheet: CalamineSheet, header_line: int, names: list[str], size: int
) -> Iterator[pd.DataFrame]:
    return in_chunks((row for row in _rows(sheet) if row[0] > header_line), names, path, size)


def _as_text(value: object) -> str:
    """A cell as it would be typed. A workbook stores 7 as 7.0."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
