"""A figure for each kind of result."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from speechprobe.report import canvas
from speechprobe.report.behaviour.parts import LENSES, Tables, rows_of, word_at
from speechprobe.report.page import Picture

_CHANGE = "Change in log-probability (nats)"
_MOST_POINTS = 2_000


def draw_behaviour(tables: Tables, folder: Path) -> list[Picture]:
    with canvas.house_style():
        return [
            canvas.save(draw(tables, kind), folder, kind, caption)
            for kind, (draw, caption) in _FIGURES.items()
            if not rows_of(tables, "behaviour", kind).empty
        ]


def _recognition(tables: Tables, kind: str) -> Figure:
    rows = rows_of(tables, "recognition", kind)
    figure, stacks = canvas.panels([*rows["view"].unique()])
    for (_, part), [axes] in zip(rows.groupby("view", sort=False), stacks, strict=True):
        heard = part["heard"].astype(float)
        kinds = {"Heard": part["log_prob"][heard == 1], "Missed": part["log_prob"][heard == 0]}
        for x, values in enumerate(kinds.values()):
            _strip(axes, x, values, canvas.colour(x))
        axes.set_xticks([0, 1], [f"{name}\n({len(values):,})" for name, values in kinds.items()])
        axes.set(ylabel="Log-probability of the unit (nats)", xlim=(-0.5, 1.5))
    canvas.share_y(chain(*stacks))
    return canvas.finish(figure)


def _lens(tables: Tables, kind: str) -> Figure:
    rows = rows_of(tables, "behaviour", kind)
    titles = rows["view"] + "\n" + rows["lens"].map(LENSES)
    figure, stacks = canvas.panels([*titles.unique()], rows=2)
    for (_, part), (upper, lower) in zip(rows.groupby(titles, sort=False), stacks, strict=True):
        _profile(upper, part[part["measure"] == "first"], canvas.colour(0))
        _profile(lower, part[part["measure"] == "log_prob"], canvas.colour(0))
        upper.set(ylabel="Units that are the top answer", ylim=(-0.03, 1.03))
        upper.yaxis.set_major_formatter(PercentFormatter(1))
        lower.set_ylabel("Mean log-probability (nats)")
    canvas.share_y(lower for _, lower in stacks)
    return canvas.finish(figure)


def _occlusion(tables: Tables, kind: str) -> Figure:
    rows, units = (rows_of(tables, name, kind) for name in ("behaviour", "interventions"))
    rows = rows[rows["baseline"] != "difference"]
    titles = rows["view"] + "\nnoise for " + rows["at"].map(word_at)
    figure, stacks = canvas.panels([*titles.unique()])
    for (_, part), [axes] in zip(rows.groupby(titles, sort=False), stacks, strict=True):
        for x, row in enumerate(part.to_dict("records")):
            same = ["view", "at", "baseline"]
            effects = units["effect"][(units[same] == [row[name] for name in same]).all(axis=1)]
            _strip(axes, x, effects, canvas.GREY if x else canvas.colour(0))
            axes.vlines(x + 0.32, row["low"], row["high"], color="black")
            axes.plot(x + 0.32, row["value"], "o", color="black", markersize=3.5)
        axes.set_xticks([0.06, 1.06], ["The word", "A stretch\nelsewhere"])
        axes.set(ylabel=_CHANGE, xlim=(-0.45, 1.55))
        canvas.zero_line(axes)
    canvas.share_y(chain(*stacks))
    return canvas.finish(figure)


def _by_layer(tables: Tables, kind: str) -> Figure:
    rows = rows_of(tables, "behaviour", kind)
    what = "“" + rows["label"] + "” erased from " if kind == "erase" else "patching "
    titles = rows["view"] + "\n" + what + rows["at"].map(word_at)
    figure, stacks = canvas.panels([*titles.unique()])
    names = {
        "none": "the label's subspace" if kind == "erase" else "the word's states",
        "elsewhere": "states elsewhere",
        "random": "a random subspace",
    }
    for (_, part), [axes] in zip(rows.groupby(titles, sort=False), stacks, strict=True):
        for baseline, line in part[part["baseline"].isin(names)].groupby("baseline", sort=False):
            ink = canvas.colour(0) if baseline == "none" else canvas.GREY
            _profile(axes, line, ink, names[str(baseline)])
        axes.set_ylabel(_CHANGE if kind == "erase" else "Share of the loss restored")
        canvas.zero_line(axes)
        if kind == "patch":
            axes.axhline(1, color=canvas.GREY, linewidth=0.6, linestyle=":", zorder=0)
    canvas.share_y(chain(*stacks))
    return canvas.finish(figure)


def _strip(axes: Axes, x: int, values: pd.Series, ink: str) -> None:
    shown = values.sample(min(len(values), _MOST_POINTS), random_state=0)
    spread = x + np.random.default_rng(x).uniform(-0.2, 0.2, len(shown))
    axes.scatter(spread, shown, s=9, color=ink, alpha=0.5, linewidths=0)


def _profile(axes: Axes, rows: pd.DataFrame, ink: str, label: str | None = None) -> None:
    layers = rows["layer"].to_numpy(float)
    if len(rows) > 1:
        axes.fill_between(layers, rows["low"], rows["high"], color=ink, alpha=0.2, linewidth=0)
    else:
        axes.vlines(layers, rows["low"], rows["high"], color=ink)
    axes.plot(layers, rows["value"], "o-", color=ink, markersize=3, linewidth=1.2, label=label)
    canvas.layer_axis(axes)


_FIGURES: dict[str, tuple[Callable[[Tables, str], Figure], str]] = {
    "recognition": (
        _recognition,
        "Each unit's log-probability given the text before it, by whether the hypothesis has it.",
    ),
    "lens": (_lens, "The model's answer if each layer were the last, with 95% intervals."),
    "occlude": (
        _occlusion,
        "What noise does to each unit's log-probability. Black is the mean and its 95% interval.",
    ),
    "patch": (
        _by_layer,
        "How much of what occlusion took away comes back with one layer's clean states, with 95%"
        " intervals.",
    ),
    "erase": (_by_layer, "What erasure at one layer does to the unit, with 95% intervals."),
}
