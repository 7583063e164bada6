"""The figure and table of a sweep over checkpoints."""

from itertools import chain

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.recipes.verb_particle.statistics.predictors import PREDICTORS
from speechprobe.recipes.verb_particle.statistics.sweeps import SERIES
from speechprobe.report import canvas
from speechprobe.report.page import Table, fixed, interval

_MAX_NAMED_LAYERS = 8
_MAX_MARKED_CHECKPOINTS = 30
_BOUNDED = ["q2.5", "mean", "q97.5"]


def _series(evidence: Evidence) -> dict[str, pd.DataFrame]:
    """By the name of each swept model, its slopes in SDs of the logit, whose scale changes."""
    rows = evidence.table("sweep")
    if rows.empty:
        return {}
    rows = rows.assign(**{column: rows[column] / rows["logit_sd"] for column in _BOUNDED})
    series = {}
    for key in evidence.featured:
        labels = rows[SERIES]
        of_series = rows[(labels == [getattr(key, name) for name in SERIES]).all(axis=1)]
        if key.revision in set(of_series["revision"]):
            series[evidence.name(key)] = of_series
    return series


def sweep(evidence: Evidence) -> Figure | None:
    if not (series := _series(evidence)):
        return None
    figure, stacks = canvas.panels(list(series), len(PREDICTORS))
    for rows, stack in zip(series.values(), stacks, strict=True):
        for predictor, axes in zip(PREDICTORS, stack, strict=True):
            _draw_layers(axes, rows[rows["term"] == predictor])
            axes.set_ylabel(
                f"Slope of {PREDICTORS[predictor]}\n(SDs of the {evidence.wording.outcome})"
            )
    canvas.share_y(chain(*stacks))
    return canvas.finish(figure)


def _draw_layers(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows.assign(millions=rows["tokens_seen"] / 1e6)
    last = rows["layer"].max()
    for layer in sorted(set(rows["layer"])):
        line, ink = rows[rows["layer"] == layer], canvas.shade(layer / max(last, 1))
        is_named = last < _MAX_NAMED_LAYERS or layer in (0, last // 2, last)
        axes.plot(
            line["millions"],
            line["mean"],
            ".-" if len(line) <= _MAX_MARKED_CHECKPOINTS else "-",
            color=ink,
            linewidth=1.6 if layer == last else 0.8,
            label=f"layer {layer}" if is_named else None,
        )
        if layer == last:
            axes.fill_between(
                line["millions"], line["q2.5"], line["q97.5"], color=ink, alpha=0.15, linewidth=0
            )
    first = rows["millions"][rows["millions"] > 0].min()
    if rows["millions"].max() > 100 * first:
        axes.set_xscale("symlog", linthresh=first)
        axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("Tokens seen (millions)")
    canvas.zero_line(axes)


def sweep_table(evidence: Evidence) -> Table | None:
    parts = [rows.assign(name=name) for name, rows in _series(evidence).items()]
    if not parts:
        return None
    rows = pd.concat(parts).query("not exploratory")
    estimates = zip(fixed(rows["mean"]), interval(rows), strict=True)
    cells = {
        "Model": rows["name"],
        "Revision": rows["revision"],
        "Tokens seen": fixed(rows["tokens_seen"], 0),
        "Accuracy": fixed(rows["accuracy"], 3),
    }
    long = pd.DataFrame({**cells, "term": rows["term"], "slope": [*map(" ".join, estimates)]})
    wide = long.set_index([*cells, "term"])["slope"].unstack("term", sort=False).reset_index()
    caption = "The paper's model at each checkpoint: last-layer slopes in SDs, with 95% intervals."
    return Table("sweep", caption, wide.drop(columns="Revision"))
