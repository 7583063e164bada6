"""Pictures of layers: their confusions, their units on a plane, and how alike they are."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from scipy.cluster import hierarchy

from speechprobe.report.canvas import COLOURS, colour, journal_legend, journal_panels
from speechprobe.report.profiles import MODEL_COLUMNS, layer_name, model_names

_MOST_CLASSES_SHOWN = 45
_LONGEST_NAME = 14
_SHARES = (0, 0.05, 0.2, 0.5, 1)  # on a root scale, which shows the rarer confusions


def confusion_figure(confusions: pd.DataFrame) -> Figure:
    """A panel for each model in one label's rows of confusions.csv, with the commonest classes."""
    titles, tables = _by_model(confusions)
    order = _class_order(confusions)
    figure, panels = journal_panels(titles, 3.4, per_row=2)
    size = min(8, 170 / len(order))
    for axes, rows in zip(panels, tables, strict=True):
        shares = _shares(rows).reindex(index=order, columns=order, fill_value=0)
        image = axes.imshow(
            shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), interpolation="nearest"
        )
        axes.set_xticks(range(len(order)), _shortened(order), rotation=90)
        axes.set_yticks(range(len(order)), _shortened(order))
        axes.tick_params(labelsize=size, length=0)
        axes.set(xlabel="Predicted", ylabel="Actual")
        axes.spines[:].set_visible(True)
    figure.colorbar(image, ax=panels, shrink=0.6, label="Share of the actual class", ticks=_SHARES)
    return figure


def map_figure(maps: pd.DataFrame) -> Figure:
    """A panel for each model in one label's rows of maps.csv."""
    titles, tables = _by_model(maps)
    figure, panels = journal_panels(titles, 3.1, per_row=2)
    classes = sorted(maps["class"].dropna().unique()) if "class" in maps else []
    is_numeric = not classes
    for axes, rows in zip(panels, tables, strict=True):
        if is_numeric:
            low, high = maps["value"].quantile([0.02, 0.98])
            dots = axes.scatter(rows["x"], rows["y"], 5, rows["value"], lw=0, vmin=low, vmax=high)
        else:
            _draw_classes(axes, rows, classes)
        second = "Label's second axis" if len(classes) > 2 else "First principal component"
        axes.set(xlabel="Label's first axis", ylabel=second, xticks=[], yticks=[])
    if is_numeric:
        figure.colorbar(dots, ax=panels, shrink=0.7, label=maps["label"].iloc[0])
    journal_legend(figure)
    return figure


def similarity_figure(similarity: pd.DataFrame) -> Figure:
    """The heat map of a table like similarity.csv, in a block for each pair of models."""
    sides = similarity.rename(columns=lambda name: name.removesuffix("_a"))
    layers = sides[[*MODEL_COLUMNS, "layer"]].drop_duplicates()
    count, names = len(layers), model_names(layers)
    is_large = count > 20
    figure, [axes] = journal_panels([""], 6.2 if is_large else 3.1, wide=is_large)
    values = similarity["value"].to_numpy().reshape(count, count)
    image = axes.imshow(values, cmap="magma", vmin=0, vmax=1, interpolation="nearest")
    ticks = range(0, count, -(-count // 50))
    labels = [layer_name(layers["layer"].iloc[tick]) for tick in ticks]
    axes.set(xticks=ticks, xticklabels=labels, yticks=ticks, yticklabels=labels, xlabel="Layer")
    axes.tick_params(labelsize=6, length=0)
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
    """With more classes than colours, short names stand at their classes' middles."""
    has_legend = len(classes) <= len(COLOURS)
    is_named = not has_legend and len(classes) <= _MOST_CLASSES_SHOWN
    is_named &= max(map(len, classes)) <= _LONGEST_NAME // 2
    tints = {name: colour(index) for index, name in enumerate(classes)}
    axes.scatter(rows["x"], rows["y"], 5, rows["class"].map(tints), alpha=0.55, lw=0)
    outline = [withStroke(linewidth=1.8, foreground="white")]
    for name, (x, y) in rows.groupby("class")[["x", "y"]].median().iterrows():
        if has_legend:
            axes.scatter([], [], 20, tints[str(name)], lw=0, label=f" {_shortened([str(name)])[0]}")
        elif is_named:
            style = {"size": 7, "weight": "bold", "ha": "center", "va": "center"}
            axes.text(x, y, str(name), style, color=tints[str(name)], path_effects=outline)
