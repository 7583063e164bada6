"""Finding a table's header, and reading its columns under the names of their roles."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Self

import pandas as pd

from corpora.errors import InputError
from corpora.io.files import suffix_of
from corpora.io.tables.delimited import delimited_headers
from corpora.io.tables.parquet import parquet_header
from corpora.io.tables.records import JSON_SUFFIXES, json_header
from corpora.io.tables.roles import (
    NO_CHOICE,
    Chosen,
    Columns,
    assign_roles,
    column_name,
    describe_roles,
    find_column,
    listed,
)
from corpora.io.tables.rows import Header
from corpora.io.tables.workbooks import WORKBOOK_SUFFIXES, workbook_headers

# A .txt file can be a table too, but only its content tells.
TABLE_SUFFIXES = WORKBOOK_SUFFIXES | {".csv", ".tsv", ".parquet"}

_CHUNK_ROWS = 20_000
_FIRST_ROWS = 5
_NO_COLUMNS: Columns = MappingProxyType({})

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    """An opened table, whose frames are indexed by line.

    A column is named after its role, or else by `column_name`.
    """

    path: Path
    header: Header
    roles: Columns
    chosen: Chosen

    @cached_property
    def taken(self) -> dict[str, str]:
        """The column of each role, as the file spells it."""
        taken = assign_roles(self.header.names, self.roles, self.chosen, self.path)
        names = [column_name(name) for name in self.header.names]
        for name in map(column_name, taken.values()):
            if names.count(name) > 1:
                raise InputError(
                    f"{self.path} has two columns named '{name}'. Rename or remove one."
                )
        return taken

    def choosing(self, choices: Chosen) -> Self:
        """The same table with some roles given to other columns, or with "" to none."""
        return replace(self, chosen={**self.chosen, **choices})

    def chunks(self, rows: int = _CHUNK_ROWS) -> Iterator[pd.DataFrame]:
        positions = {role: self.header.names.index(name) for role, name in self.taken.items()}
        for position, spelled in enumerate(self.header.names):
            if spelled and spelled not in self.taken.values():
                name = column_name(spelled)
                while name in positions or name in self.roles:
                    name += "_"  # it must not pass for a role that it was not given
                positions[name] = position
        for chunk in self.header.chunks(rows):
            yield chunk.iloc[:, list(positions.values())].set_axis(list(positions), axis=1)

    def read(self) -> pd.DataFrame:
        chunks = list(self.chunks())
        if not chunks:
            raise InputError(f"{self.path} has a header but no rows.")
        return pd.concat(chunks)

    def as_written(self, most_rows: int) -> pd.DataFrame:
        """Every column under its own heading. One with no heading of its own is `column_N`."""
        rows = next(self.header.chunks(most_rows + 1), None)
        if rows is None:
            raise InputError(f"{self.path} has a header but no rows.")
        if len(rows) > most_rows:
            raise InputError(f"{self.path} has more than {most_rows:,} rows, the limit. Split it.")
        named = {}
        for position, name in enumerate(self.header.names):
            if name or (rows.iloc[:, position] != "").any():
                is_free = name and name not in named
                named[name if is_free else f"column_{position + 1}"] = rows.iloc[:, position]
        return pd.DataFrame(named)

    def announce(self) -> None:
        """Say which column was taken for what, unless their names already do."""
        if any(column_name(name) != role for role, name in self.taken.items()):
            log.info(describe_roles(self.path.name, self.taken))


def open_table(
    path: Path, needed: Columns, optional: Columns = _NO_COLUMNS, chosen: Chosen = NO_CHOICE
) -> Table:
    """The header is the first row that names every `needed` column."""
    header = _find_header(path, needed, chosen, whole=True)
    if header is None or not header.names:
        raise InputError(f"{path} is empty.")
    table = Table(path, header, {**needed, **optional}, chosen)
    for role in needed:
        if role not in table.taken:
            raise InputError(
                f"{path} has no column '{role}'. Its columns are: {listed(header.names)}. Choose"
                f" one with --column {role}=NAME."
            )
    return table


def read_table(
    path: Path, needed: Columns, optional: Columns = _NO_COLUMNS, chosen: Chosen = NO_CHOICE
) -> pd.DataFrame:
    """The whole table as text, indexed by line, with columns named after their roles."""
    table = open_table(path, needed, optional, chosen)
    table.announce()
    return table.read()


def columns_of(path: Path, likely: Columns, chosen: Chosen = NO_CHOICE) -> list[str]:
    """The names in the row that best matches the `likely` columns."""
    header = _find_header(path, likely, chosen)
    return [column_name(name) for name in header.names] if header else []


def first_rows(path: Path, likely: Columns, chosen: Chosen = NO_CHOICE) -> pd.DataFrame:
    """A few rows under the header that best matches, to tell what kind of table this is."""
    header = _find_header(path, likely, chosen)
    rows = next(header.chunks(_FIRST_ROWS), None) if header else None
    if header is None or rows is None:
        return pd.DataFrame(columns=header.names if header else [])
    return rows.set_axis(header.names, axis=1)


def first_line_where(applies: pd.Series) -> int:
    """The line of a table's first row that has some fault."""
    return int(applies.index[applies.to_numpy(bool)][0])


def _find_header(path: Path, needed: Columns, chosen: Chosen, whole: bool = False) -> Header | None:
    """Failing a row with all the needed columns, the one with most, for a message to quote."""
    choices = [[chosen[r]] if chosen.get(r) else [r, *others] for r, others in needed.items()]
    best, best_rank = None, (-1, False)
    complete: dict[str, Header] = {}
    for header in _headers(path, whole, with_spaces=len(needed) > 1):
        if len(needed) == 1 and header.amid_rows:
            continue  # any row can have one cell that spells a heading
        found = sum(find_column(header.names, names) is not None for names in choices)
        if found == len(needed):
            complete.setdefault(header.sheet, header)
            if not header.sheet:
                break
        elif not header.is_doubtful and (rank := (found, len(header.names) > 1)) > best_rank:
            best, best_rank = header, rank
    if len(complete) > 1:
        raise InputError(
            f"{path} has such a table on several sheets ({listed(list(complete))}). Join them, or"
            " hide all but one."
        )
    return next(iter(complete.values()), best)


def _headers(path: Path, whole: bool, with_spaces: bool) -> Iterator[Header]:
    if suffix_of(path) in JSON_SUFFIXES:
        return iter([json_header(path, None if whole else _FIRST_ROWS)])
    if suffix_of(path) == ".parquet":
        return iter([parquet_header(path)])
    if suffix_of(path) in WORKBOOK_SUFFIXES:
        return workbook_headers(path)
    return delimited_headers(path, with_spaces)
