"""The report on predicting human responses."""

from collections.abc import Iterator
from pathlib import Path, PurePath

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from speechprobe.analyses.encoding.scaling import CONDITION, MIN_MODELS_FOR_TEST, QUANTITIES
from speechprobe.report import canvas
from speechprobe.report.canvas import Picture
from speechprobe.report.page import Table, fixed, funnel_table, interval, write_page

_ESTIMATORS = {"ols": "least squares", "ridge": "ridge"}


def scores_table(contributions: pd.DataFrame) -> Table:
    rows = contributions.assign(name=_names(contributions), text=fixed(contributions["r"], 3))
    is_difference = rows["quantity"] == "contribution"
    rows.loc[is_difference, "text"] += [
        " " + text for text in interval(rows[is_difference], digits=3)
    ]
    wide = rows.pivot_table(
        "text", [*CONDITION, "parameters", "name"], "quantity", "first"
    ).reset_index()
    cells = {
        "Data": wide["dataset"] + ", " + wide["measure"],
        "Estimator": wide["estimator"].map(_ESTIMATORS),
        "Model": wide["name"],
        "Parameters": [f"{count / 1e6:,.0f}M" for count in wide["parameters"]],
        **{heading: wide[name] for name, heading in QUANTITIES.items() if name in wide},
    }
    return Table(
        "scores",
        "Pearson's r on held-out texts, with 95% bootstrap intervals.",
        pd.DataFrame(cells),
    )


def _names(rows: pd.DataFrame) -> list[str]:
    short = rows["model"].map(lambda model: PurePath(model).name)
    short = short.where(rows.groupby(short)["model"].transform("nunique") == 1, rows["model"])
    is_swept = rows.groupby("model")["revision"].transform("nunique") > 1
    return list(short.where(~is_swept, short + " at " + rows["revision"]))


def _slopes_table(slopes: pd.DataFrame) -> Table:
    cells = {
        "Data": slopes["dataset"] + ", " + slopes["measure"],
        "Estimator": slopes["estimator"].map(_ESTIMATORS),
        "Quantity": slopes["quantity"].map(QUANTITIES),
        "Models": fixed(slopes["models"], 0),
        "Slope": fixed(slopes["slope"], 3),
        "p": fixed(slopes["p"], 3),
    }
    caption = (
        "The change in r for ten times the parameters. The permutation test needs"
        f" {MIN_MODELS_FOR_TEST} sizes."
    )
    return Table("scaling", caption, pd.DataFrame(cells))


def _findings(contributions: pd.DataFrame, slopes: pd.DataFrame) -> dict[str, list[str]]:
    findings: dict[str, list[str]] = {}
    for (dataset, measure, estimator), of_condition in contributions.groupby(CONDITION, sort=False):
        gains, r = (
            of_condition[of_condition["quantity"] == "contribution"],
            of_condition[of_condition["quantity"] == "trained"]["r"],
        )
        text = f"By {_ESTIMATORS[str(estimator)]}, r is {_span(r)}."
        if gains.empty:
            text += " No untrained twin was run, so none of it can be credited to training."
        elif len(gains) == 1:
            [bounds] = interval(gains, digits=3)
            text += f" Training contributes {_span(gains['r'], '+')}, 95% interval {bounds}."
        else:
            text += (
                f" Training contributes {_span(gains['r'], '+')}; the 95% interval is above zero"
                f" for {(gains['q2.5'] > 0).sum()} and below it for {(gains['q97.5'] < 0).sum()} of"
                f" {len(gains)} models."
            )
        is_this = (
            slopes[[*CONDITION, "quantity"]] == [dataset, measure, estimator, "contribution"]
        ).all(axis=1)
        for slope, p in slopes[is_this][["slope", "p"]].dropna().itertuples(index=False):
            trend = "shows no clear trend" if p >= 0.05 else "grows" if slope > 0 else "shrinks"
            text += (
                f" The contribution {trend} with model size ({slope:+.3f} for each tenfold, p ="
                f" {p:.3f})."
            )
        findings.setdefault(f"{dataset}, {measure}", []).append(text)
    return findings


def _span(values: pd.Series, sign: str = "") -> str:
    return " to ".join(
        dict.fromkeys(f"{value:{sign}.3f}" for value in (values.min(), values.max()))
    )


def _figures(contributions: pd.DataFrame, slopes: pd.DataFrame, folder: Path) -> Iterator[Picture]:
    for estimator, rows in contributions.groupby("estimator"):
        conditions = list(rows.groupby(["dataset", "measure"], sort=False))
        has_twins = (rows["quantity"] == "contribution").any()
        figure, stacks = canvas.panels(
            [f"{d}, {m}" for (d, m), _ in conditions], 2 if has_twins else 1
        )
        for ((dataset, measure), of_condition), stack in zip(conditions, stacks, strict=True):
            lines = slopes[(slopes[CONDITION] == [dataset, measure, estimator]).all(axis=1)]
            for index, quantity in enumerate(QUANTITIES):
                if not (points := of_condition[of_condition["quantity"] == quantity]).empty:
                    axes = stack[quantity == "contribution"]
                    _against_size(axes, points, lines[lines["quantity"] == quantity], index)
            stack[0].set_ylabel("Held-out r")
        canvas.legend(figure)
        caption = (
            f"By {_ESTIMATORS[str(estimator)]}: r against model size, with 95% intervals and a"
            " fitted line."
        )
        yield canvas.save(figure, folder, f"scaling-{estimator}", caption)


def _against_size(axes: Axes, points: pd.DataFrame, lines: pd.DataFrame, index: int) -> None:
    ink, millions = canvas.colour(index), points["parameters"] / 1e6
    quantity = points["quantity"].iloc[0]
    axes.vlines(millions, points["q2.5"], points["q97.5"], color=ink, linewidth=1, alpha=0.6)
    axes.plot(millions, points["r"], "os^"[index], color=ink, markersize=4, label=quantity)
    for slope, intercept in lines[["slope", "intercept"]].itertuples(index=False):
        ends = np.array([millions.min(), millions.max()])
        axes.plot(ends, intercept + slope * np.log10(ends * 1e6), color=ink, linewidth=1)
    axes.set(
        xscale="log",
        xlabel="Parameters (millions)",
        xlim=(millions.min() / 1.6, millions.max() * 1.6),
    )
    axes.locator_params(axis="x", subs=(1, 2, 5) if millions.max() < 100 * millions.min() else (1,))
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    if quantity == "contribution":
        axes.set_ylabel(QUANTITIES[quantity])
        canvas.zero_line(axes)


def write_prediction_report(
    contributions: pd.DataFrame,
    slopes: pd.DataFrame,
    funnel: pd.DataFrame,
    notes: list[str],
    methods: str,
    folder: Path,
) -> Path:
    with canvas.house_style():
        pictures = {
            picture.name: picture for picture in _figures(contributions, slopes, folder / "figures")
        }
    tables = [scores_table(contributions), funnel_table(funnel, "The responses that were used.")]
    return write_page(
        Path(__file__).parent / "templates" / "prediction.html",
        folder,
        tables + ([] if slopes.empty else [_slopes_table(slopes)]),
        findings=_findings(contributions, slopes),
        pictures=pictures,
        notes=notes,
        methods=methods,
    )
