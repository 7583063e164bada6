"""The figures of a study. Each returns None when the run has nothing for it."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import norm

from corpora.parallel import Cores
from speechprobe.keys import Key
from speechprobe.recipes.verb_particle.report.controls import verdict
from speechprobe.recipes.verb_particle.report.elsewhere import elsewhere
from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.recipes.verb_particle.report.sweep import sweep
from speechprobe.recipes.verb_particle.statistics.comparisons import (
    compared_keys,
    last_layer_slopes,
)
from speechprobe.recipes.verb_particle.statistics.formulas import PAPER_FORMULA
from speechprobe.recipes.verb_particle.statistics.predictors import PREDICTORS
from speechprobe.report import canvas
from speechprobe.report.canvas import GREY, colour
from speechprobe.report.page import Picture
from speechprobe.report.profiles import BANDS, profile_figure

_AXIS_NAMES = {"freq": "Frequency (ln count)", "predic": "Predictability (log odds)"}
_MAX_PAIRS = 8
_SHOWN = (0.025, 0.5, 0.975)  # beyond these, a few phrases would set a heat map's colours
_ERRORS_TO_FULL_COLOUR = 4  # at the least, so that a heat map of mere noise stays pale
_PROBE_ACCURACY = "The probe's accuracy on validation words"
_REFERENCE_ACCURACY = "How often a reference use is more like its own word's than another word's"

Draw = Callable[[Axes, Key, str, pd.DataFrame, str], None]
Share = Callable[[list[list[Axes]]], None]  # given a stack of panels for each key


def _in_logits(stacks: list[list[Axes]]) -> None:
    """A logit's scale is its own model's, so only one key's panels are comparable."""
    for stack in stacks:
        canvas.share_y(stack)


def _in_sds(stacks: list[list[Axes]]) -> None:
    canvas.share_y(chain(*stacks))


def _by_predictor(
    evidence: Evidence, table: str, draw: Draw, share: Share, column: str = "predictor"
) -> Figure | None:
    """A column for each key that has rows in `table`, and a row for each predictor."""
    keys = [key for key in evidence.featured if not evidence.table(table, key).empty]
    if not keys:
        return None
    figure, stacks = canvas.panels([evidence.name(key) for key in keys], len(PREDICTORS))
    for key, stack in zip(keys, stacks, strict=True):
        rows = evidence.table(table, key)
        for index, (predictor, axes) in enumerate(zip(PREDICTORS, stack, strict=True)):
            if not (picked := rows[rows[column] == predictor]).empty:
                draw(axes, key, predictor, picked, colour(index))
    share(stacks)
    return canvas.finish(figure)


def effects(evidence: Evidence) -> Figure | None:
    def draw(axes: Axes, key: Key, predictor: str, curve: pd.DataFrame, ink: str) -> None:
        phrases = evidence.table("phrases", key)
        opacity = float(np.clip(8 / np.sqrt(len(phrases)), 0.1, 0.7))
        axes.scatter(phrases[predictor], phrases["logit"], 7, GREY, alpha=opacity, linewidths=0)
        axes.fill_between(
            curve["x"], curve["q2.5"], curve["q97.5"], color=ink, alpha=0.25, linewidth=0
        )
        axes.plot(curve["x"], curve["mean"], color=ink)
        axes.set(xlabel=_AXIS_NAMES[predictor], ylabel=evidence.wording.axis)

    def share(stacks: list[list[Axes]]) -> None:
        _in_logits(stacks)
        for row in zip(*stacks, strict=True):
            canvas.share_x(row)

    return _by_predictor(evidence, "curves", draw, share)


def surfaces(evidence: Evidence) -> Figure | None:
    """Layers differ far more than phrases do, so each layer's own level is taken away."""
    noise: dict[Axes, float] = {}

    def draw(axes: Axes, key: Key, predictor: str, rows: pd.DataFrame, _ink: str) -> None:
        fits = rows.pivot_table(index="x", columns="layer", values="fit")
        low, median, high = evidence.table("phrases", key)[predictor].quantile(_SHOWN)
        x = np.linspace(low, high, len(fits))
        at = np.array([np.interp([median, *x], fits.index, fits[layer]) for layer in fits]).T
        axes.pcolormesh(fits.columns, x, at[1:] - at[0], cmap="RdBu_r", rasterized=True)
        noise[axes] = evidence.table("contrasts", key).query("predictor == @predictor")["se"].max()
        axes.set_ylabel(_AXIS_NAMES[predictor])
        canvas.layer_axis(axes)

    def share(stacks: list[list[Axes]]) -> None:
        label = f"{evidence.wording.axis}, less the median phrase's"
        for stack in stacks:
            least = _ERRORS_TO_FULL_COLOUR * max(noise.get(axes, 0) for axes in stack)
            canvas.share_colours(stack, label, least)
        for row in zip(*stacks, strict=True):
            canvas.share_y(row)

    return _by_predictor(evidence, "surfaces", draw, share)


def contrasts(evidence: Evidence) -> Figure | None:
    def draw(axes: Axes, _key: Key, predictor: str, rows: pd.DataFrame, ink: str) -> None:
        for level in (0.95, 0.8):
            margin = norm.ppf(0.5 + level / 2) * rows["se"]
            bounds = rows["estimate"] - margin, rows["estimate"] + margin
            axes.fill_between(rows["layer"], *bounds, color=ink, alpha=0.2, linewidth=0)
        axes.plot(rows["layer"], rows["estimate"], ".-", color=ink)
        axes.set_ylabel(f"{evidence.wording.axis}, high − low\n{PREDICTORS[predictor]}")
        canvas.layer_axis(axes)
        canvas.zero_line(axes)

    return _by_predictor(evidence, "contrasts", draw, _in_logits)


def slopes(evidence: Evidence) -> Figure | None:
    def draw(axes: Axes, key: Key, predictor: str, rows: pd.DataFrame, ink: str) -> None:
        rows = rows[rows["formula"] == PAPER_FORMULA]
        _band_by_layer(axes, rows, ink, rows["logit_sd"])
        axes.set_ylabel(
            f"Slope of {PREDICTORS[predictor]}\n(SDs of the {evidence.wording.outcome})"
        )
        twins = evidence.controls_of("effects", key, "untrained")
        for _, twin in twins[twins["term"] == predictor].groupby("seed"):
            axes.plot(
                twin["layer"],
                twin["mean"] / twin["logit_sd"],
                ":",
                color=GREY,
                label="untrained twin",
            )

    return _by_predictor(evidence, "effects", draw, _in_sds, "term")


def differences(evidence: Evidence) -> Figure | None:
    def draw(axes: Axes, _key: Key, predictor: str, rows: pd.DataFrame, ink: str) -> None:
        _band_by_layer(axes, rows, ink)
        axes.set_ylabel(f"Trained − untrained,\n{PREDICTORS[predictor]} (SDs)")

    return _by_predictor(evidence, "differences", draw, _in_sds, "term")


def _band_by_layer(
    axes: Axes, rows: pd.DataFrame, ink: str, scale: pd.Series | float = 1.0
) -> None:
    low, mean, high = (rows[column] / scale for column in ("q2.5", "mean", "q97.5"))
    axes.fill_between(rows["layer"], low, high, color=ink, alpha=0.2, linewidth=0)
    axes.plot(rows["layer"], mean, ".-", color=ink)
    axes.vlines(rows["layer"].iloc[-1:], low.iloc[-1:], high.iloc[-1:], color=ink)
    canvas.layer_axis(axes)
    canvas.zero_line(axes)


def accuracy(evidence: Evidence) -> Figure | None:
    if evidence.table("probes").empty:
        return None
    figure, stacks = canvas.panels([evidence.name(key) for key in evidence.featured])
    for key, [axes] in zip(evidence.featured, stacks, strict=True):
        for index, control in enumerate(("none", "untrained", "dimensions", "shuffled")):
            rows = evidence.controls_of("probes", key, control)
            if not rows.empty:
                means = rows[rows["variant"] == "none"].groupby("layer")["accuracy"].mean()
                style, label = ("o-", "model") if control == "none" else (".:", control)
                axes.plot(means.index, means, style, color=colour(index), label=label, markersize=3)
        for value in evidence.controls_of("probes", key, "acoustic")["accuracy"]:
            axes.axhline(value, color=GREY, linestyle="--", linewidth=1, label="log-mel frames")
        axes.set_ylabel("Accuracy")
        canvas.layer_axis(axes)
    canvas.share_y(chain(*stacks))
    axes.set_ylim(min(0.4, axes.get_ylim()[0]), 1.02)
    return canvas.finish(figure)


def boundaries(evidence: Evidence) -> Figure | None:
    varied = {
        key: last_layer_slopes(evidence.controls_of("effects", key, "none"))
        for key in evidence.featured
    }
    varied = {
        key: rows for key, rows in varied.items() if len(rows) and rows["variant"].nunique() > 1
    }
    if not varied:
        return None
    titles = [evidence.name(key) for key in varied]
    figure, stacks = canvas.panels(titles, len(PREDICTORS), inches=2.2, per_row=2)
    for rows, stack in zip(varied.values(), stacks, strict=True):
        for index, (predictor, axes) in enumerate(zip(PREDICTORS, stack, strict=True)):
            picked = rows[rows["term"] == predictor].iloc[::-1]
            names = picked["variant"].replace("none", "ordinary")
            axes.hlines(names, picked["q2.5"], picked["q97.5"], color=colour(index))
            axes.plot(picked["mean"], names, "o", color=colour(index), markersize=4)
            axes.axvline(0, color=GREY, linewidth=0.6)
            axes.set_xlabel(f"Slope of {PREDICTORS[predictor]}")
        canvas.share_x(stack)
    return canvas.finish(figure)


def views(evidence: Evidence) -> Figure | None:
    pairs = evidence.table("agreement").head(_MAX_PAIRS)
    if pairs.empty:
        return None
    figure, stacks = canvas.panels([f"r = {r:.2f}" for r in pairs["r_items"]])
    for (first, second), [axes] in zip(compared_keys(pairs), stacks, strict=True):
        x, y = (evidence.table("views", key).set_index("item")["logit"] for key in (first, second))
        x, y = x.align(y, join="inner")
        opacity = float(np.clip(10 / np.sqrt(len(x)), 0.05, 0.7))
        axes.scatter(x, y, 8, colour(0), alpha=opacity, linewidths=0, rasterized=True)
        axes.set(xlabel=evidence.name(first), ylabel=evidence.name(second))
    return canvas.finish(figure)


def profile(evidence: Evidence) -> Figure | None:
    return profile_figure(evidence.table("layers")) if evidence.profile.tables else None


_CAPTIONS: dict[Callable[[Evidence], Figure | None], str] = {
    verdict: (
        "The effect (top line) beside each check, with 95% intervals. Refits of it should stay"
        " clear of zero. Other words, untrained twins and the sound alone should be clearly weaker,"
        " and the bars, which hold 95% of meaningless slopes, should not reach it."
    ),
    elsewhere: (
        "The mean logit of {word} in the phrase, less that of {word} elsewhere, with 95% intervals."
    ),
    effects: (
        "Predicted last-layer {outcome} with its 95% band, with the other predictor at its mean."
        " Points are phrase means."
    ),
    sweep: (
        "Each slope against the tokens seen in training, by layer. The band is the last layer's 95%"
        " interval."
    ),
    slopes: (
        "The paper's model's slope at each layer, with 95% intervals. Layers before the last are"
        " exploratory."
    ),
    differences: (
        "The trained model's slope less its untrained twins', with 95% intervals that allow for"
        " the variation between twins."
    ),
    surfaces: (
        "The GAM's {outcome}, less that of the median phrase in the same layer, over the middle 95%"
        " of phrases. Blue is lower, and red higher. The next figure shows the uncertainty."
    ),
    contrasts: (
        "The GAM's {outcome} at the 90th less the 10th percentile of each predictor, with 80% and"
        " 95% bands."
    ),
    accuracy: ("{accuracy}. High accuracy alone says nothing about storage."),
    boundaries: "Last-layer slopes with 95% intervals, under other word boundaries and pooling.",
    views: "The last-layer {outcome} of the same items in two views. Each point is one item.",
    profile: f"How well each label can be read from each layer of the encoder. {BANDS}",
}


def draw_figures(evidence: Evidence, folder: Path, cores: Cores) -> Iterator[Picture]:
    return filter(None, cores.map(_draw, ((draw, evidence, folder) for draw in _CAPTIONS)))


def _draw(order: tuple[Callable[[Evidence], Figure | None], Evidence, Path]) -> Picture | None:
    draw, evidence, folder = order
    wording = evidence.wording
    measured = _PROBE_ACCURACY if wording.has_probe else _REFERENCE_ACCURACY
    with canvas.house_style():
        if not (figure := draw(evidence)):
            return None
        caption = wording.fill(_CAPTIONS[draw], accuracy=measured)
        return canvas.save(figure, folder, draw.__name__, caption)
