"""Pictures of layers: their confusions, their units on a plane, and how alike they are."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patheffects import withStroke
from matplotlib.textpath import text_to_path
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from speechprobe.report.canvas import COLOURS, SMALLEST_TYPE, colour, finish, panels
from speechprobe.report.profiles import MODEL_COLUMNS, layer_name, model_names

_MOST_CLASSES_SHOWN, _MOST_CLASSES_IN_A_COLUMN = 45, 20
_LONGEST_NAME = 14
_NAME_FONT = FontProperties(size=7, weight="bold")
_LEAST_MAP_POINTS = 185  # a map's width and height, however many share the figure
_SHARES = (0, 0.05, 0.2, 0.5, 1)  # on a root scale, which shows the rarer confusions


def confusion_figure(confusions: pd.DataFrame) -> Figure:
    """A panel for each model in one label's rows of confusions.csv, with the commonest classes."""
    titles, tables = _by_model(confusions)
    order = _class_order(confusions)
    is_large = len(order) > _MOST_CLASSES_IN_A_COLUMN
    inches, per_row = (5.2, 1) if is_large else (2.6, 2)
    figure, stacks = panels(titles, inches=inches, per_row=per_row, wide=is_large)
    for [axes], rows in zip(stacks, tables, strict=True):
        shares = _shares(rows).reindex(index=order, columns=order, fill_value=0)
        image = axes.imshow(
            shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), interpolation="nearest"
        )
        axes.set_xticks(range(len(order)), _shortened(order), rotation=90)
        axes.set_yticks(range(len(order)), _shortened(order))
        axes.tick_params(labelsize=SMALLEST_TYPE, length=0)
        axes.set(xlabel="Predicted", ylabel="Actual")
        axes.spines[:].set_visible(True)
    label = "Share of the actual class"
    figure.colorbar(image, ax=figure.axes, shrink=0.6, label=label, ticks=_SHARES)
    return finish(figure)


def map_figure(maps: pd.DataFrame) -> Figure:
    """A panel for each model in one label's rows of maps.csv."""
    titles, tables = _by_model(maps)
    figure, stacks = panels(titles, inches=2.9, per_row=2)
    classes = sorted(maps["class"].dropna().unique()) if "class" in maps else []
    is_numeric = not classes
    for [axes], rows in zip(stacks, tables, strict=True):
        if is_numeric:
            low, high = maps["value"].quantile([0.02, 0.98])
            dots = axes.scatter(rows["x"], rows["y"], 5, rows["value"], lw=0, vmin=low, vmax=high)
        else:
            _draw_classes(axes, rows, classes)
        second = "Label's second axis" if len(classes) > 2 else "First principal component"
        axes.set(xlabel="Label's first axis", ylabel=second, xticks=[], yticks=[])
    if is_numeric:
        figure.colorbar(dots, ax=figure.axes, shrink=0.7, label=maps["label"].iloc[0])
    return finish(figure)


def similarity_figure(similarity: pd.DataFrame) -> Figure:
    """The heat map of a table like similarity.csv, in a block for each pair of models."""
    sides = similarity.rename(columns=lambda name: name.removesuffix("_a"))
    layers = sides[[*MODEL_COLUMNS, "layer"]].drop_duplicates()
    count, names = len(layers), model_names(layers)
    is_large = count > 20
    figure, [[axes]] = panels([""], inches=5.9 if is_large else 2.6, wide=is_large)
    values = similarity["value"].to_numpy().reshape(count, count)
    image = axes.imshow(values, cmap="magma", vmin=0, vmax=1, interpolation="nearest")
    ticks = range(0, count, -(-count // 50))
    labels = [layer_name(layers["layer"].iloc[tick]) for tick in ticks]
    axes.set(xticks=ticks, xticklabels=labels, yticks=ticks, yticklabels=labels, xlabel="Layer")
    axes.tick_params(labelsize=SMALLEST_TYPE, length=0)
    axes.spines[:].set_visible(False)
    sizes = layers.groupby(MODEL_COLUMNS, sort=False).size().to_numpy()
    ends = np.cumsum(sizes) - 0.5
    for end in ends[:-1]:
        axes.axhline(end, color="white", lw=1.5)
        axes.axvline(end, color="white", lw=1.5)
    wrapped = [name.replace(" ", "\n") for name in names.values()]
    above, beside = axes.secondary_xaxis("top"), axes.secondary_yaxis("left")
    above.set_xticks(ends - sizes / 2, wrapped)
    beside.set_yticks(ends - sizes / 2, wrapped, rotation=90, va="center", ma="center")
    for outer, pad in ((above, 3), (beside, 14)):
        outer.tick_params(labelsize=7, length=0, pad=pad)
        outer.spines[:].set_visible(False)
    figure.colorbar(image, ax=axes, shrink=0.7, label="Linear CKA")
    return figure


def _by_model(table: pd.DataFrame) -> tuple[list[str], list[pd.DataFrame]]:
    """Each model's title, with the layer that is shown, and its rows."""
    tables = [rows for _, rows in table.groupby(MODEL_COLUMNS, sort=False)]
    layers = [rows["layer"].iloc[0] for rows in tables]
    places = ["input" if layer < 0 else f"layer {layer}" for layer in layers]
    names = model_names(table).values()
    return [f"{name}, {place}" for name, place in zip(names, places, strict=True)], tables


def _shares(confusions: pd.DataFrame) -> pd.DataFrame:
    counts = confusions.groupby(["actual", "predicted"])["count"].sum().unstack(fill_value=0)
    return counts.div(counts.sum(axis=1), axis=0)


def _class_order(confusions: pd.DataFrame) -> list[str]:
    """Classes that are confused lie side by side."""
    sizes = confusions.groupby("actual")["count"].sum()
    classes = sizes.nlargest(_MOST_CLASSES_SHOWN).index
    shares = _shares(confusions).reindex(index=classes, columns=classes, fill_value=0).to_numpy()
    distances = 2 - (shares + shares.T)[np.triu_indices(len(classes), 1)]
    tree = hierarchy.linkage(distances, "average", optimal_ordering=True)
    return list(classes[hierarchy.leaves_list(tree)])


def _shortened(names: list[str]) -> list[str]:
    """Long names keep their ends, which is where ids differ."""
    return [n if len(n) <= _LONGEST_NAME else f"…{n[1 - _LONGEST_NAME :]}" for n in names]


def _draw_classes(axes: Axes, rows: pd.DataFrame, classes: list[str]) -> None:
    """With more classes than colours, short names stand by their classes' middles."""
    tints = {name: colour(index) for index, name in enumerate(classes)}
    axes.scatter(rows["x"], rows["y"], 5, rows["class"].map(tints), alpha=0.45, lw=0)
    middles = rows.groupby("class")[["x", "y"]].median()
    if len(classes) <= len(COLOURS):
        for name, short in zip(middles.index, _shortened(list(middles.index)), strict=True):
            axes.scatter([], [], 20, tints[name], lw=0, label=f" {short}")
    elif len(classes) <= _MOST_CLASSES_SHOWN and max(map(len, classes)) <= _LONGEST_NAME // 2:
        _name_classes(axes, middles, tints)


def _name_classes(axes: Axes, middles: pd.DataFrame, tints: dict[str, str]) -> None:
    """Each name gets a cell of a grid to itself, as near as may be, and a line to its middle."""
    axes.autoscale_view()
    targets, cells = axes.transLimits.transform(middles.to_numpy()), _cells(list(middles.index))
    _, chosen = linear_sum_assignment(cdist(targets, cells, "sqeuclidean"))
    outline = [withStroke(linewidth=1.8, foreground="white")]
    for name, target, cell in zip(middles.index, targets, cells[chosen], strict=True):
        style: dict[str, Any] = {"color": tints[name], "transform": axes.transAxes}
        axes.plot(*zip(target, cell, strict=True), lw=0.5, **style)
        centred: dict[str, Any] = style | {"ha": "center", "va": "center"}
        axes.text(cell[0], cell[1], name, font=_NAME_FONT, path_effects=outline, **centred)


def _cells(names: list[str]) -> NDArray[np.float64]:
    """The middles of cells that can each hold any of the names, as shares of a map's sides."""
    widest = max(text_to_path.get_text_width_height_descent(n, _NAME_FONT, False)[0] for n in names)
    counts = (int(_LEAST_MAP_POINTS / (side + 2)) for side in (widest, _NAME_FONT.get_size()))
    return np.array([*product(*((np.arange(count) + 0.5) / count for count in counts))])
