"""The report on predicting human responses."""

from pathlib import Path

import pandas as pd

from speechprobe.analyses.encoding.scaling import (
    CONDITION,
    MIN_MODELS_FOR_TEST,
    QUANTITIES,
    last_layers,
)
from speechprobe.engine.store import Store
from speechprobe.keys import view_names
from speechprobe.recipes.prediction.figures import ESTIMATORS, draw_figures
from speechprobe.report import canvas
from speechprobe.report.drawing import draw_once
from speechprobe.report.page import Table, extent, fixed, funnel_table, interval, write_page


def result_tables(contributions: pd.DataFrame, gains: pd.DataFrame) -> list[Table]:
    """Of the last layers."""
    beyond = [] if gains.empty else [_gains_table(last_layers(gains))]
    return [_scores_table(last_layers(contributions)), *beyond]


def _scores_table(contributions: pd.DataFrame) -> Table:
    rows = contributions.assign(name=view_names(contributions), text=fixed(contributions["r"], 3))
    is_difference = rows["quantity"] == "contribution"
    bounds = pd.Series(interval(rows, digits=3), rows.index)
    rows["text"] = rows["text"].mask(is_difference, rows["text"] + " " + bounds)
    wide = rows.pivot_table(
        "text", [*CONDITION, "parameters", "name"], "quantity", "first"
    ).reset_index()
    cells = {
        "Data": wide["dataset"] + ", " + wide["measure"],
        "Estimator": wide["estimator"].map(ESTIMATORS),
        "Model": wide["name"],
        "Parameters": [f"{count / 1e6:,.0f}M" for count in wide["parameters"]],
        **{heading: wide[name] for name, heading in QUANTITIES.items() if name in wide},
    }
    caption = "Pearson's r on held-out texts, with 95% intervals."
    return Table("scores", caption, pd.DataFrame(cells))


def _gains_table(gains: pd.DataFrame) -> Table:
    rows = gains.assign(name=view_names(gains)).sort_values([*CONDITION, "parameters", "name"])
    rows = rows.reset_index(drop=True)
    cells = {
        "Data": rows["dataset"] + ", " + rows["measure"],
        "Estimator": rows["estimator"].map(ESTIMATORS),
        "Model": rows["name"],
        "r, strong baseline": fixed(rows["r_baseline"], 3),
        "r, with vectors": fixed(rows["r"], 3),
        "Gain": list(map("{} {}".format, fixed(rows["gain"], 3), interval(rows, digits=3))),
    }
    caption = "What a trained model's vectors add to the strong baseline, with 95% intervals."
    return Table("gains", caption, pd.DataFrame(cells))


def _slopes_table(slopes: pd.DataFrame) -> Table:
    cells = {
        "Data": slopes["dataset"] + ", " + slopes["measure"],
        "Estimator": slopes["estimator"].map(ESTIMATORS),
        "Component": slopes["component"],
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
    names = [*CONDITION, "component"]
    for (dataset, measure, estimator, component), rows in points.groupby(names, sort=False):
        trained, contributions, gains = (
            rows[rows["quantity"] == name] for name in ("trained", "contribution", "gain")
        )
        text = f"By {ESTIMATORS[str(estimator)]}, r is {extent(trained['r'], '.3f')}."
        if contributions.empty:
            text += " No untrained twin was run, so none of it can be credited to training."
        else:
            text += f" Training contributes {_differences(contributions)}."
        is_this = (
            slopes[[*names, "quantity"]] == [dataset, measure, estimator, component, "contribution"]
        ).all(axis=1)
        for slope, p in slopes[is_this][["slope", "p"]].dropna().itertuples(index=False):
            trend = "shows no clear trend" if p >= 0.05 else "grows" if slope > 0 else "shrinks"
            text += (
                f" The contribution {trend} with model size ({slope:+.3f} for each tenfold, p ="
                f" {p:.3f})."
            )
        if not gains.empty:
            text += (
                f" With no model, the strong baseline scores {extent(gains['r_baseline'], '.3f')}."
                f" Adding the vectors changes that by {_differences(gains)}."
            )
        part = "" if component == "text" else f": the {component}'s last layer"
        findings.setdefault(f"{dataset}, {measure}{part}", []).append(text)
    return findings


def _differences(rows: pd.DataFrame) -> str:
    above, below = (rows["q2.5"] > 0).sum(), (rows["q97.5"] < 0).sum()
    if len(rows) > 1:
        return (
            f"{extent(rows['r'], '+.3f')}; the 95% interval is above zero for {above} and below it"
            f" for {below} of {len(rows)} models"
        )
    [bounds] = interval(rows, digits=3)
    doubt = "" if above or below else ", which cannot be told from zero"
    return f"{extent(rows['r'], '+.3f')}, 95% interval {bounds}{doubt}"


def write_prediction_report(
    contributions: pd.DataFrame,
    gains: pd.DataFrame,
    slopes: pd.DataFrame,
    funnel: pd.DataFrame,
    notes: list[str],
    methods: str,
    folder: Path,
    store: Store,
) -> list[Path]:
    """Returns the files written, the page first."""
    points = contributions
    if not gains.empty:
        points = pd.concat([points, gains.assign(quantity="gain", r=gains["gain"])])
    with canvas.house_style():
        pictures = draw_once(store, folder / "figures", draw_figures, points, slopes)
    tables = [
        *result_tables(contributions, gains),
        funnel_table(funnel, "The responses that were used."),
    ]
    return write_page(
        Path(__file__).parent / "templates" / "prediction.html",
        folder,
        tables + ([] if slopes.empty else [_slopes_table(slopes)]),
        pictures,
        findings=_findings(last_layers(points), slopes),
        notes=notes,
        methods=methods,
    )
