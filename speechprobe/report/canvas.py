"""The look of every figure, and saving it. Each is drawn at the size that a journal prints it.

A figure is made with `panels`, drawn on, and handed to `finish`.
"""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from corpora.io.files import replacing
from speechprobe.report.page import Picture

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#777777"

COLUMN_INCHES, PAGE_INCHES = 88 / 25.4, 180 / 25.4  # a journal's one column, and its two
DPI = 300
SMALLEST_TYPE = 6  # points

_MARKERS = "os^Dv"
_ROW_INCHES = 1.9
_MARGIN_INCHES = 0.45  # of a panel, which its ticks and labels take
_LETTER_INCHES, _LINE_INCHES, _HANDLE_INCHES = 0.062, 0.16, 0.5  # of text, and in a legend
_NO_ENGINE: Any = {"figure.autolayout": False, "figure.constrained_layout.use": False}
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titley": 1,  # or its place is searched for at each drawing
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.parse_math": False,  # a model's name is text, even with a $ in it
}


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE):
        yield


class _StyledFigure(Figure):
    """It is saved in the house style, with fonts that a journal takes, wherever that is done."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with house_style():
            super().savefig(*arguments, **options)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    """So that lines can be told apart in black and white too."""
    return _MARKERS[index % len(_MARKERS)]


def shade(depth: float) -> tuple[float, float, float, float]:
    """From light at 0 to dark at 1."""
    return matplotlib.colormaps["viridis"](0.85 * (1 - depth))


def blank(inches: float, wide: bool = True) -> Figure:
    """An empty figure that is `inches` high, and two columns wide or else one."""
    size = PAGE_INCHES if wide else COLUMN_INCHES, inches
    return _StyledFigure(figsize=size, dpi=DPI, layout="constrained")


def panels(
    titles: Sequence[str],
    rows: int = 1,
    *,
    inches: float = _ROW_INCHES,
    per_row: int = 3,
    wide: bool = False,
) -> tuple[Figure, list[list[Axes]]]:
    """A stack of `rows` panels for each title, each `inches` high, `per_row` stacks side by side.

    One stack alone fills a single column, unless `wide`.
    """
    bands = -(-len(titles) // per_row)
    columns = -(-len(titles) // bands)
    figure = blank((inches * rows + 2 * _LINE_INCHES) * bands, wide or columns > 1)
    grid = figure.add_gridspec(rows * bands, columns)
    stacks = []
    for index, title in enumerate(titles):
        band, column = divmod(index, columns)
        stacks.append([figure.add_subplot(grid[band * rows + row, column]) for row in range(rows)])
        stacks[-1][0].set_title(title)
    return figure, stacks


def share_x(group: Iterable[Axes]) -> None:
    """Give panels whose values are comparable one scale, wide enough for all that is drawn."""
    first, *others = group
    for axes in others:
        axes.sharex(first)
    first.autoscale_view()


def share_y(group: Iterable[Axes]) -> None:
    """As `share_x`."""
    first, *others = group
    for axes in others:
        axes.sharey(first)
    first.autoscale_view()


def share_colours(group: Sequence[Axes], label: str, least: float) -> None:
    """Give heat maps of differences one scale about zero, to `least` or more, and a bar below."""
    meshes = [mesh for axes in group for mesh in axes.collections]
    scale = CenteredNorm(0, max(least, *(abs(end) for mesh in meshes for end in mesh.get_clim())))
    for mesh in meshes:
        mesh.set_norm(scale)
    group[0].figure.colorbar(
        meshes[0], ax=group, location="bottom", aspect=30, label=label, pad=0.02
    )


def layer_axis(axes: Axes) -> None:
    axes.set_xlabel("Layer")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)


def finish(figure: Figure) -> Figure:
    """Letter the panels, name an axis once in its row or column, and add one legend below."""
    places = _places(figure)
    rows, columns = (1 + max(indices) for indices in zip(*places, strict=True))
    width, height = figure.get_size_inches() / (columns, rows) - _MARGIN_INCHES
    across = {place: axes.get_xlabel() for place, axes in places.items()}
    up = {place: axes.get_ylabel() for place, axes in places.items()}
    for number, ((row, column), axes) in enumerate(sorted(places.items())):
        x, y = across[row, column], up[row, column]
        axes.set_xlabel("" if x == across.get((row + 1, column)) else wrapped(x, width))
        axes.set_ylabel("" if y == up.get((row, column - 1)) else wrapped(y, height))
        axes.set_title(wrapped(axes.get_title(), width))
        if len(places) > 1:
            repeats, letter = divmod(number, len(ascii_lowercase))
            mark = ascii_lowercase[letter] * (repeats + 1)
            axes.set_title(mark, loc="left", x=-0.04, ha="right", fontsize=9, fontweight="bold")
    figure.align_ylabels(list(places.values()))
    _add_legend(figure)
    return figure


def wrapped(text: str, inches: float) -> str:
    """In lines of about that length at most."""
    letters = int(inches / _LETTER_INCHES)
    return "\n".join(textwrap.fill(line, letters) for line in text.split("\n"))


def save(figure: Figure, folder: Path, name: str, caption: str) -> Picture:
    files = [folder / f"{name}.png", folder / f"{name}.pdf"]
    _lay_out(figure)
    for file in files:
        with replacing(file) as scratch:
            figure.savefig(scratch, dpi=DPI)
    return Picture(name, caption, figure.get_figwidth(), files)


def _lay_out(figure: Figure) -> None:
    """Once for all files. While a figure has an engine, each is drawn twice to be saved."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    with matplotlib.rc_context(_NO_ENGINE):
        figure.set_layout_engine(None)


def _places(figure: Figure) -> dict[tuple[int, int], Axes]:
    """The panels by row and column. A colour bar has no place in the grid."""
    return {
        (cell.rowspan.start, cell.colspan.start): axes
        for axes in figure.axes
        if (cell := axes.get_subplotspec())
    }


def _add_legend(figure: Figure) -> None:
    """Each label once, in as many columns as fit. The figure grows to hold it."""
    entries = {
        wrapped(label, figure.get_figwidth() - _HANDLE_INCHES): handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        width = _HANDLE_INCHES + _LETTER_INCHES * max(map(len, entries))
        columns = max(1, int(figure.get_figwidth() / width))
        figure.set_figheight(figure.get_figheight() + _LINE_INCHES * -(-len(entries) // columns))
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)
