"""The figures of a prediction run: fit against model size, and against layer."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from speechprobe.analyses.encoding.scaling import QUANTITIES, last_layers
from speechprobe.keys import view_names
from speechprobe.report import canvas
from speechprobe.report.page import Picture

ESTIMATORS = {"ols": "least squares", "ridge": "ridge"}

_PANEL = ["dataset", "measure", "component"]
_AXES = {
    "trained": "Held-out r",
    "untrained": "Held-out r",
    "contribution": QUANTITIES["contribution"],
    "gain": "Gain over the strong baseline",
}


def draw_figures(points: pd.DataFrame, slopes: pd.DataFrame, folder: Path) -> Iterator[Picture]:
    """`points` are the contributions, and the gains as one more quantity."""
    last = last_layers(points)
    if has_layers := len(last) < len(points):
        yield from _by_layer(points[points["estimator"] == "ridge"], folder)
    if not has_layers or not slopes.empty:
        yield from _by_size(last, slopes, folder)


def _by_layer(points: pd.DataFrame, folder: Path) -> Iterator[Picture]:
    points = points.assign(name=view_names(points))
    labels = list(dict.fromkeys(_AXES[name] for name in _AXES if name in set(points["quantity"])))
    for number, (names, rows) in enumerate(points.groupby(["dataset", "measure"], sort=False), 1):
        models = list(rows.groupby("name", sort=False))
        figure, stacks = canvas.panels([str(name) for name, _ in models], len(labels))
        for (_, of_model), stack in zip(models, stacks, strict=True):
            for index, (quantity, label) in enumerate(_AXES.items()):
                if not (shown := of_model[of_model["quantity"] == quantity]).empty:
                    _against_layer(stack[labels.index(label)], shown, index)
        for row in zip(*stacks, strict=True):
            canvas.share_y(row)
        caption = (
            f"{', '.join(map(str, names))}, by ridge: r at each layer, with 95% intervals. They are"
            " not corrected for the number of layers."
        )
        yield canvas.save(canvas.finish(figure), folder, f"layers-{number}", caption)


def _against_layer(axes: Axes, points: pd.DataFrame, index: int) -> None:
    ink, quantity = canvas.colour(index), points["quantity"].iloc[0]
    axes.fill_between(points["layer"], points["q2.5"], points["q97.5"], color=ink, alpha=0.15, lw=0)
    axes.plot(
        points["layer"], points["r"], canvas.marker(index) + "-", color=ink, ms=3, label=quantity
    )
    axes.set_ylabel(_AXES[quantity])
    canvas.layer_axis(axes)
    if quantity in ("contribution", "gain"):
        canvas.zero_line(axes)


def _title(dataset: object, measure: object, component: object) -> str:
    return f"{dataset}, {measure}" + ("" if component == "text" else f", {component}")


def _by_size(points: pd.DataFrame, slopes: pd.DataFrame, folder: Path) -> Iterator[Picture]:
    for estimator, rows in points.groupby("estimator"):
        conditions = list(rows.groupby(_PANEL, sort=False))
        labels = list(dict.fromkeys(_AXES[name] for name in _AXES if name in set(rows["quantity"])))
        titles = [_title(*panel) for panel, _ in conditions]
        figure, stacks = canvas.panels(titles, len(labels), inches=1.6, per_row=4)
        comparable = defaultdict(list)  # each data set has its own noise, and so its own scale of r
        for (panel, of_condition), stack in zip(conditions, stacks, strict=True):
            lines = slopes[(slopes[[*_PANEL, "estimator"]] == [*panel, estimator]).all(axis=1)]
            for index, (quantity, label) in enumerate(_AXES.items()):
                if not (shown := of_condition[of_condition["quantity"] == quantity]).empty:
                    axes = stack[labels.index(label)]
                    _against_size(axes, shown, lines[lines["quantity"] == quantity], index)
                    comparable[panel[0], label].append(axes)
        for group in comparable.values():
            canvas.share_y(dict.fromkeys(group))
        caption = (
            f"By {ESTIMATORS[str(estimator)]}: r against model size, with 95% intervals and"
            " fitted lines."
        )
        yield canvas.save(canvas.finish(figure), folder, f"scaling-{estimator}", caption)


def _against_size(axes: Axes, points: pd.DataFrame, lines: pd.DataFrame, index: int) -> None:
    ink, millions = canvas.colour(index), points["parameters"] / 1e6
    quantity = points["quantity"].iloc[0]
    axes.vlines(millions, points["q2.5"], points["q97.5"], color=ink, linewidth=1, alpha=0.6)
    axes.plot(millions, points["r"], canvas.marker(index), color=ink, markersize=3, label=quantity)
    for slope, intercept in lines[["slope", "intercept"]].itertuples(index=False):
        ends = np.array([millions.min(), millions.max()])
        axes.plot(ends, intercept + slope * np.log10(ends * 1e6), color=ink, linewidth=1)
    axes.set(
        xscale="log",
        ylabel=_AXES[quantity],
        xlabel="Parameters (millions)",
        xlim=(millions.min() / 1.6, millions.max() * 1.6),
    )
    axes.locator_params(axis="x", subs=(1, 2, 5) if millions.max() < 100 * millions.min() else (1,))
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    if quantity in ("contribution", "gain"):
        canvas.zero_line(axes)
