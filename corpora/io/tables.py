"""Tables as people save them: any common separator, titles above the header, empty rows.

Every cell is read as text, so a word such as `null` or an id such as `007` stays itself.
Column names are compared in lower case, with `_` for spaces.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from corpora.errors import InputError, first_line
from corpora.io.files import UTF8, open_text, suffix_of

# Each needed column, with the other names that it may have.
Columns = Mapping[str, Sequence[str]]

TEXT = pd.StringDtype("pyarrow")
_SEPARATORS = ",\t;| "
_HEADER_WITHIN = 50
_CHUNK_ROWS = 20_000
_QUOTED = re.compile(r'"(?:[^"]|"")*"')

csv.field_size_limit(2**31 - 1)  # a cell may hold a whole novel


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    quoted: bool
    names: list[str]
    encoding: str


def column_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def find_column(names: Iterable[str], choices: Sequence[str]) -> str | None:
    """The first of `choices` that is among `names`, as spelled there."""
    spelled = {column_name(name): name for name in names}
    return next((spelled[column_name(c)] for c in choices if column_name(c) in spelled), None)


def first_line_where(applies: pd.Series) -> int:
    """The line of a table's first row that has some fault."""
    return int(applies.index[applies.to_numpy(bool)][0])


def columns_of(path: Path, likely: Columns, encoding: str = UTF8) -> list[str]:
    """The names in the row that best matches the `likely` columns."""
    if suffix_of(path) == ".parquet":
        return [column_name(name) for name in _open_parquet(path).schema_arrow.names]
    return _find_header(path, likely, encoding).names


def read_table(path: Path, needed: Columns, encoding: str = UTF8) -> pd.DataFrame:
    """The whole table, with its needed columns under their own names, indexed by line."""
    chunks = list(table_chunks(path, needed, encoding=encoding))
    if not chunks:
        raise InputError(f"{path} has a header but no rows.")
    return pd.concat(chunks)


def table_chunks(
    path: Path, needed: Columns, rows: int = _CHUNK_ROWS, encoding: str = UTF8
) -> Iterator[pd.DataFrame]:
    names = columns_of(path, needed, encoding)
    renames = {}
    for column, others in needed.items():
        found = find_column(names, [column, *others])
        if found is None:
            raise InputError(
                f"{path} has no column '{column}'. Its columns are: {', '.join(names)}."
            )
        renames[found] = column
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path} has two columns named '{repeated[0]}'. Rename or remove one.")
    if suffix_of(path) == ".parquet":
        chunks = _parquet_chunks(path, rows)
    else:
        chunks = _text_chunks(path, _find_header(path, needed, encoding), rows)
    for chunk in chunks:
        yield chunk.rename(columns=renames)


def _open_parquet(path: Path) -> pq.ParquetFile:
    try:
        return pq.ParquetFile(path)
    except (pa.ArrowInvalid, FileNotFoundError) as error:
        raise InputError(f"Could not read {path} as Parquet ({first_line(error)}).") from error


def _parquet_chunks(path: Path, rows: int) -> Iterator[pd.DataFrame]:
    source = _open_parquet(path)
    flat = [field.name for field in source.schema_arrow if not pa.types.is_nested(field.type)]
    first = 1
    for batch in source.iter_batches(rows, columns=flat):
        cells = {column_name(name): batch[name].cast(pa.string()).fill_null("") for name in flat}
        chunk = pa.table(cells).to_pandas(types_mapper=lambda _: TEXT)
        yield chunk.set_axis(range(first, first + len(chunk)))
        first += len(chunk)


def _find_header(path: Path, needed: Columns, encoding: str) -> _Header:
    if suffix_of(path) in {".xlsx", ".xls", ".ods"}:
        raise InputError(f"{path} is a workbook. Save its sheet as CSV (UTF-8).")
    with open_text(path, encoding) as stream:
        lines = list(islice(stream, _HEADER_WITHIN))
    best, best_rank = None, (-1, False)
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            cells = next(
                csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []
            )
            names = [column_name(cell) for cell in cells]
            found = sum(
                find_column(names, [c, *others]) is not None for c, others in needed.items()
            )
            # Any title splits at spaces, so that reading must find every column to count.
            if not any(names) or (separator == " " and not 1 < found == len(needed)):
                continue
            if (rank := (found, len(names) > 1)) > best_rank:
                best = _Header(number, separator, line.startswith('"'), names, encoding)
                best_rank = rank
    if best is None:
        raise InputError(f"{path} is empty.")
    return best


def _text_chunks(path: Path, header: _Header, size: int) -> Iterator[pd.DataFrame]:
    rows = _rows(path, header)
    while chunk := dict(islice(rows, size)):
        frame = pd.DataFrame(list(chunk.values()), list(chunk), header.names, dtype=TEXT)
        yield frame.loc[:, [bool(name) for name in header.names]]


def _rows(path: Path, header: _Header) -> Iterator[tuple[int, list[str]]]:
    width, tabs = len(header.names), header.separator == "\t"
    with open_text(path, header.encoding) as stream:
        reader = csv.reader(
            islice(stream, header.line, None),
            delimiter=header.separator,
            quoting=csv.QUOTE_NONE if tabs else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            strict=True,
        )
        try:
            for raw in reader:
                line = header.line + reader.line_num
                cells = [_unquote(c, header) if tabs and '"' in c else c.strip() for c in raw]
                if len(cells) == width + 1 and header.quoted and cells[-1] and cells[0].isdigit():
                    del cells[0]  # R's write.table gives row numbers no heading
                if any(cells[width:]):
                    raise InputError(
                        f"{path}, line {line}, has {len(cells)} cells under {width} headings. "
                        "Put quotes around cells that contain the separator."
                    )
                if any(cells) and not _repeats(header, cells):
                    yield line, cells[:width] + [""] * (width - len(cells))
        except csv.Error as error:
            line = header.line + reader.line_num
            raise InputError(f"{path}, line {line}: {error}. Check its quotation marks.") from error


def _repeats(header: _Header, cells: list[str]) -> bool:
    return cells[-1].lower() == header.names[-1] and [*map(column_name, cells)] == header.names


def _unquote(cell: str, header: _Header) -> str:
    """In tab-separated files a quotation mark is text, unless the writer plainly added it."""
    cell = cell.strip()
    if _QUOTED.fullmatch(cell) and (header.quoted or '""' in cell):
        return cell[1:-1].replace('""', '"')
    return cell
