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
_AXES = {
    "trained": "Held-out r",
    "untrained": "Held-out r",
    "contribution": QUANTITIES["contribution"],
    "gain": "Gain over the strong baseline",
}


def result_tables(contributions: pd.DataFrame, gains: pd.DataFrame) -> list[Table]:
    return [_scores_table(contributions), *([] if gains.empty else [_gains_table(gains)])]


def _scores_table(contributions: pd.DataFrame) -> Table:
    rows = contributions.assign(name=_names(contributions), text=fixed(contributions["r"], 3))
    is_difference = rows["quantity"] == "contribution"
    bounds = pd.Series(interval(rows, digits=3), rows.index)
    rows["text"] = rows["text"].mask(is_difference, rows["text"] + " " + bounds)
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
    caption = "Pearson's r on held-out texts, with 95% intervals."
    return Table("scores", caption, pd.DataFrame(cells))


def _gains_table(gains: pd.DataFrame) -> Table:
    rows = gains.assign(name=_names(gains)).sort_values([*CONDITION, "parameters", "name"])
    rows = rows.reset_index(drop=True)
    cells = {
        "Data": rows["dataset"] + ", " + rows["measure"],
        "Estimator": rows["estimator"].map(_ESTIMATORS),
        "Model": rows["name"],
        "r, strong baseline": fixed(rows["r_baseline"], 3),
        "r, with vectors": fixed(rows["r"], 3),
        "Gain": list(map("{} {}".format, fixed(rows["gain"], 3), interval(rows, digits=3))),
    }
    caption = "What a trained model's vectors add to the strong baseline, with 95% intervals."
    return Table("gains", caption, pd.DataFrame(cells))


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


def _findings(points: pd.DataFrame, slopes: pd.DataFrame) -> dict[str, list[str]]:
    findings: dict[str, list[str]] = {}
    for (dataset, measure, estimator), rows in points.groupby(CONDITION, sort=False):
        trained, contributions, gains = (
            rows[rows["quantity"] == name] for name in ("trained", "contribution", "gain")
        )
        text = f"By {_ESTIMATORS[str(estimator)]}, r is {_span(trained['r'])}."
        if contributions.empty:
            text += " No untrained twin was run, so none of it can be credited to training."
        else:
            text += f" Training contributes {_differences(contributions)}."
        is_this = (
            slopes[[*CONDITION, "quantity"]] == [dataset, measure, estimator, "contribution"]
        ).all(axis=1)
        for slope, p in slopes[is_this][["slope", "p"]].dropna().itertuples(index=False):
            trend = "shows no clear trend" if p >= 0.05 else "grows" if slope > 0 else "shrinks"
            text += (
                f" The contribution {trend} with model size ({slope:+.3f} for each tenfold, p ="
                f" {p:.3f})."
            )
        if not gains.empty:
            text += (
                f" With no model, the strong baseline scores {_span(gains['r_baseline'])}. Adding"
                f" the vectors changes that by {_differences(gains)}."
            )
        findings.setdefault(f"{dataset}, {measure}", []).append(text)
    return findings


def _differences(rows: pd.DataFrame) -> str:
    above, below = (rows["q2.5"] > 0).sum(), (rows["q97.5"] < 0).sum()
    if len(rows) > 1:
        return (
            f"{_span(rows['r'], '+')}; the 95% interval is above zero for {above} and below it for"
            f" {below} of {len(rows)} models"
        )
    [bounds] = interval(rows, digits=3)
    doubt = "" if above or below else ", which cannot be told from zero"
    return f"{_span(rows['r'], '+')}, 95% interval {bounds}{doubt}"


def _span(values: pd.Series, sign: str = "") -> str:
    return " to ".join(
        dict.fromkeys(f"{value:{sign}.3f}" for value in (values.min(), values.max()))
    )


def _figures(points: pd.DataFrame, slopes: pd.DataFrame, folder: Path) -> Iterator[Picture]:
    for estimator, rows in points.groupby("estimator"):
        conditions = list(rows.groupby(["dataset", "measure"], sort=False))
        labels = list(dict.fromkeys(_AXES[name] for name in _AXES if name in set(rows["quantity"])))
        figure, stacks = canvas.panels([f"{d}, {m}" for (d, m), _ in conditions], len(labels))
        for ((dataset, measure), of_condition), stack in zip(conditions, stacks, strict=True):
            lines = slopes[(slopes[CONDITION] == [dataset, measure, estimator]).all(axis=1)]
            for index, (quantity, label) in enumerate(_AXES.items()):
                if not (shown := of_condition[of_condition["quantity"] == quantity]).empty:
                    axes = stack[labels.index(label)]
                    _against_size(axes, shown, lines[lines["quantity"] == quantity], index)
        canvas.legend(figure)
        caption = (
            f"By {_ESTIMATORS[str(estimator)]}: r against model size, with 95% intervals and"
            " fitted lines."
        )
        yield canvas.save(figure, folder, f"scaling-{estimator}", caption)


def _against_size(axes: Axes, points: pd.DataFrame, lines: pd.DataFrame, index: int) -> None:
    ink, millions = canvas.colour(index), points["parameters"] / 1e6
    quantity = points["quantity"].iloc[0]
    axes.vlines(millions, points["q2.5"], points["q97.5"], color=ink, linewidth=1, alpha=0.6)
    axes.plot(millions, points["r"], "os^D"[index], color=ink, markersize=4, label=quantity)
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


def write_prediction_report(
    contributions: pd.DataFrame,
    gains: pd.DataFrame,
    slopes: pd.DataFrame,
    funnel: pd.DataFrame,
    notes: list[str],
    methods: str,
    folder: Path,
) -> Path:
    points = contributions
    if not gains.empty:
        points = pd.concat([points, gains.assign(quantity="gain", r=gains["gain"])])
    with canvas.house_style():
        pictures = {one.name: one for one in _figures(points, slopes, folder / "figures")}
    tables = [
        *result_tables(contributions, gains),
        funnel_table(funnel, "The responses that were used."),
    ]
    return write_page(
        Path(__file__).parent / "templates" / "prediction.html",
        folder,
        tables + ([] if slopes.empty else [_slopes_table(slopes)]),
        findings=_findings(points, slopes),
        pictures=pictures,
        notes=notes,
        methods=methods,
    )
