"""Text with commas, tabs, semicolons, bars or spaces between its cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, tee
from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.io.files import open_text, suffix_of
from corpora.io.streams import LONGEST_LINE
from corpora.io.tables.rows import HEADER_WITHIN, Header, Row, in_chunks

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"
_HEAD_CHARACTERS = 1_000_000
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_OPEN_QUOTE = re.compile(r'(?:^|\t)"(?:[^"]|"")*+\Z')

csv.field_size_limit(LONGEST_LINE)  # a cell may hold a whole novel


def delimited_headers(path: Path, with_spaces: bool) -> Iterator[Header]:
    """Each of the first lines, as each separator in it would split it."""
    with open_text(path) as stream:
        lines = [line[:_HEAD_CHARACTERS] for line in islice(stream, HEADER_WITHIN)]
    alone = "\t" if suffix_of(path) == ".tsv" else _NO_SEPARATOR
    for index, line in enumerate(lines):
        present = [separator for separator in _SEPARATORS if separator in line] or [alone]
        for separator in [*present, " "] if with_spaces else present:
            reader = csv.reader(lines[index:], delimiter=separator, skipinitialspace=True)
            names = [name.strip() for name in next(reader)]
            if any(names):
                body = _Body(path, index + reader.line_num, separator, names, line[0] == '"')
                above = lines[index - 1].strip().split(separator) if index else [""]
                fits_below = len(next(reader, [])) == len(names)
                amid_rows = all(above) and (len(above) == len(names) or not fits_below)
                amid_rows = amid_rows and not above[0].startswith("sep=")
                yield Header(names, body.chunks, amid_rows, is_doubtful=separator == " ")


@dataclass(frozen=True)
class _Body:
    """The lines below a header."""

    path: Path
    header_end: int
    separator: str
    names: list[str]
    quotes_names: bool

    def chunks(self, size: int) -> Iterator[pd.DataFrame]:
        return in_chunks(self._rows(), self.names, self.path, size)

    def _rows(self) -> Iterator[Row]:
        with open_text(self.path) as stream:
            lines = islice(stream, self.header_end, None)
            line = self.header_end + 1
            split = self._split_at_tabs if self.separator == "\t" else self._split
            try:
                for cells, lines_read in split(lines):
                    if self.quotes_names and self._has_row_number(cells):
                        del cells[0]
                    yield line, cells
                    line = self.header_end + lines_read + 1
            except csv.Error as error:
                raise InputError(
                    f"{self.path}, line {line}: {error}. Check its quotation marks."
                ) from error

    def _has_row_number(self, cells: list[str]) -> bool:
        """R's write.table gives row numbers no heading."""
        return len(cells) == len(self.names) + 1 and bool(cells[-1]) and cells[0].isdigit()

    def _split(self, lines: Iterator[str]) -> Iterator[tuple[list[str], int]]:
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        for cells in reader:
            yield [cell.strip() for cell in cells], reader.line_num

    def _split_at_tabs(self, lines: Iterator[str]) -> Iterator[tuple[list[str], int]]:
        """Many programs write tabs with no quoting, so a quotation mark is text if it can be."""
        current, ahead = tee(lines)
        pairs = zip(current, chain(islice(ahead, 1, None), [""]), strict=False)
        count = 0
        for line, following in pairs:
            if '"' not in line:
                cells, taken = line.split("\t"), 1
            elif self._needs_its_quotes(line, following):
                cells, taken = next(self._split(chain([line], (more for more, _ in pairs))))
            else:
                cells, taken = [self._unquoted(cell.strip()) for cell in line.split("\t")], 1
            count += taken
            yield [cell.strip() for cell in cells], count

    def _needs_its_quotes(self, line: str, following: str) -> bool:
        """Whether the rows would be ragged unless a quoted cell holds a tab or a line break."""
        tabs = len(self.names) - 1
        if line.rstrip().count("\t") > tabs:
            return True
        is_ragged = line.count("\t") < tabs or (bool(following) and following.count("\t") < tabs)
        return is_ragged and _OPEN_QUOTE.search(line) is not None

    def _unquoted(self, cell: str) -> str:
        # Excel, which names its tab-separated files .txt, also quotes a cell with a comma.
        by_excel = "," in cell and suffix_of(self.path) == ".txt"
        if (self.quotes_names or '""' in cell or by_excel) and _QUOTED.fullmatch(cell):
            return cell[1:-1].replace('""', '"')
        return cell
