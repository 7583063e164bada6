"""Rendering a page and its tables. Everything that goes in is escaped."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd

from corpora.io.files import write_text
from speechprobe.bibliography import cited_in

_LATEX_NAMES = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "−": "--",
}
_NUMBER_LIKE = re.compile(r"\[?[-+<]?[\d.]|$")
_PREAMBLE = "% Needs the booktabs package.\n"


@dataclass(frozen=True)
class Picture:
    """A saved figure. `inches` is its width, and the first of its `files` is a PNG."""

    name: str
    caption: str
    inches: float
    files: list[Path]

    @property
    def png(self) -> str:
        """In base64."""
        return base64.b64encode(self.files[0].read_bytes()).decode()


@dataclass(frozen=True)
class Table:
    """`cells` are already formatted, so the page, LaTeX and the terminal show the same digits."""

    name: str
    caption: str
    cells: pd.DataFrame

    @property
    def rows(self) -> list[list[str]]:
        return [[str(cell) for cell in row] for row in self.cells.itertuples(index=False)]

    @property
    def numeric(self) -> list[bool]:
        return [
            all(_NUMBER_LIKE.match(str(cell)) for cell in cells) for _, cells in self.cells.items()
        ]

    @property
    def latex(self) -> str:
        header, *body = (
            " & ".join(map(_escape_latex, row)) + r" \\"
            for row in [list(self.cells.columns), *self.rows]
        )
        alignment = "".join("r" if is_numeric else "l" for is_numeric in self.numeric)
        lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


@dataclass(frozen=True)
class Published:
    """A written report, with the tables and notes to show at once.

    `failure` is something asked for that could not be done, though the other results came.
    """

    report: Path
    tables: list[Table]
    notes: list[str]
    failure: str | None = None

    @property
    def folder(self) -> Path:
        return self.report.parent


def _escape_latex(cell: str) -> str:
    escaped = re.sub(r"[\\~^<>|−&%$#_{}]", lambda m: _LATEX_NAMES.get(m[0], "\\" + m[0]), cell)
    extends_line_break = escaped.startswith(("[", "*"))
    return f"{{{escaped}}}" if extends_line_break else escaped


def interval(
    rows: pd.DataFrame, low: str = "q2.5", high: str = "q97.5", digits: int = 2
) -> list[str]:
    ends = zip(rows[low], rows[high], strict=True)
    return ["" if pd.isna(a) else f"[{a:.{digits}f}, {b:.{digits}f}]" for a, b in ends]


def fixed(values: pd.Series, digits: int = 2) -> list[str]:
    return ["" if pd.isna(value) else f"{value:,.{digits}f}" for value in values]


def extent(values: pd.Series, spec: str = ",") -> str:
    """The least and the greatest value, as "1 to 5", or once if they read the same."""
    return " to ".join(dict.fromkeys(format(end, spec) for end in (values.min(), values.max())))


def p_values(values: pd.Series) -> list[str]:
    return ["<0.001" if value < 0.001 else f"{value:.3f}" for value in values]


def funnel_table(funnel: pd.DataFrame, caption: str) -> Table:
    cells = {"Step": funnel["step"], "Unit": funnel["unit"], "In": fixed(funnel["entered"], 0)}
    cells |= {"Out": fixed(funnel["kept"], 0), "Dropped": funnel["reasons"]}
    return Table("funnel", caption, pd.DataFrame(cells))


def write_page(
    template: Path,
    folder: Path,
    tables: Sequence[Table],
    pictures: Sequence[Picture],
    **context: object,
) -> list[Path]:
    """Write report.html from a template that extends base.html, and each table as LaTeX.

    Returns the report's files, the page first, with those of its pictures.
    """
    latex = [folder / "tables" / f"{table.name}.tex" for table in tables]
    for table, path in zip(tables, latex, strict=True):
        write_text(path, _PREAMBLE + table.latex)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).parent / "templates"]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template.name).render(
        tables={table.name: table for table in tables},
        pictures={picture.name: picture for picture in pictures},
        cited_in=cited_in,
        **context,
    )
    write_text(folder / "report.html", page)
    return [folder / "report.html", *(path for one in pictures for path in one.files), *latex]
