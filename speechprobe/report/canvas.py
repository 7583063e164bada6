"""The look of every figure, and saving it."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from corpora.io.files import replacing

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#777777"

_PANEL_INCHES = (3.1, 2.5)
_MAX_COLUMNS = 4
_COLUMN_INCHES, _PAGE_INCHES = 88 / 25.4, 180 / 25.4  # a journal's one column, and its two
_JOURNAL_DPI = 300
_HANDLE_INCHES, _LETTER_INCHES, _LINE_INCHES = 0.5, 0.065, 0.18  # of a legend
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.parse_math": False,  # a model's name is text, even with a $ in it
}


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: str  # base64
    inches: float


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE):
        yield


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def shade(depth: float) -> tuple[float, float, float, float]:
    """From light at 0 to dark at 1."""
    return matplotlib.colormaps["viridis"](0.85 * (1 - depth))


def panels(titles: Sequence[str], rows: int = 1) -> tuple[Figure, list[list[Axes]]]:
    """A column of `rows` axes for each title, side by side, wrapping when there are many."""
    bands = -(-len(titles) // _MAX_COLUMNS)
    columns = -(-len(titles) // bands)
    size = (_PANEL_INCHES[0] * max(columns, 1.4), _PANEL_INCHES[1] * max(rows * bands, 1.15))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.add_gridspec(rows * bands, columns)
    stacks = []
    for index, title in enumerate(titles):
        band, column = divmod(index, columns)
        stacks.append([figure.add_subplot(grid[band * rows + row, column]) for row in range(rows)])
        stacks[-1][0].set_title(title)
    return figure, stacks


def journal_panels(
    titles: Sequence[str], inches: float, per_row: int = 3, wide: bool = False
) -> tuple[Figure, list[Axes]]:
    """Lettered panels in rows `inches` high. One alone fills a single column, unless `wide`."""
    rows = -(-len(titles) // per_row)
    columns = -(-len(titles) // rows)
    size = _PAGE_INCHES if wide or columns > 1 else _COLUMN_INCHES, inches * rows
    figure = Figure(figsize=size, dpi=_JOURNAL_DPI, layout="constrained")
    found = [figure.add_subplot(rows, columns, place + 1) for place in range(len(titles))]
    for place, (axes, title) in enumerate(zip(found, titles, strict=True)):
        axes.set_title(title)
        axes.tick_params(labelsize=8)
        if len(titles) > 1:
            repeats, letter = divmod(place, len(ascii_lowercase))
            mark = ascii_lowercase[letter] * (repeats + 1)
            axes.set_title(mark, loc="left", x=-0.05, ha="right", fontweight="bold")
    return figure, found


def layer_axis(axes: Axes) -> None:
    axes.set_xlabel("Layer")
    axes.locator_params(axis="x", integer=True)


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)


def legend(figure: Figure) -> None:
    """One legend below the panels, with each label once."""
    if entries := _entries(figure):
        columns = max(2, int(figure.get_figwidth() / 1.7))
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)


def journal_legend(figure: Figure) -> None:
    """As `legend`, in as many columns as fit the labels. The figure grows to hold it."""
    if entries := _entries(figure):
        width = _HANDLE_INCHES + _LETTER_INCHES * max(map(len, entries))
        columns = max(1, int(figure.get_figwidth() / width))
        figure.set_figheight(figure.get_figheight() + _LINE_INCHES * -(-len(entries) // columns))
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)


def _entries(figure: Figure) -> dict[str, Any]:
    return {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }


def save(figure: Figure, folder: Path, name: str, caption: str) -> Picture:
    for suffix in ("png", "pdf"):
        with replacing(folder / f"{name}.{suffix}") as scratch:
            figure.savefig(scratch, dpi=max(170, figure.dpi))
        figure.set_layout_engine("none")  # laid out once is enough
    png = base64.b64encode((folder / f"{name}.png").read_bytes()).decode()
    return Picture(name, caption, png, figure.get_figwidth())
