"""The verdict beside each of its checks, as a figure and as tables."""

import textwrap
from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from speechprobe.recipes.verb_particle.construction import Wording
from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.recipes.verb_particle.report.findings import check_name
from speechprobe.recipes.verb_particle.statistics.predictors import PREDICTORS
from speechprobe.recipes.verb_particle.verdict.rules import DIRECTIONS
from speechprobe.report import canvas
from speechprobe.report.page import Table, fixed, interval, p_values

_BASELINES = ("placebo", "untrained", "acoustic", "shuffled", "permuted")
_ENDS = ["estimate", "low", "high"]
_ROW_INCHES, _TITLE_INCHES, _LABEL_CHARACTERS = 0.18, 2.3, 48


def verdict_table(evidence: Evidence) -> Table | None:
    rows = evidence.of_featured("verdicts")
    if rows.empty or evidence.wording.is_one_phrase:
        return None
    cells = {
        "Model": rows["view"],
        "Term": rows["term"],
        "Verdict": rows["verdict"],
        "Slope": fixed(rows["estimate"]),
        "95% interval": interval(rows, "low", "high"),
        "Cautions": [str(text.count(";") + 1) if text else "" for text in rows["cautions"]],
    }
    caption = evidence.wording.fill(
        "The verdict: last-layer slopes in {unit}, with each {cluster}'s phrases counted as one."
    )
    return Table("verdicts", caption, pd.DataFrame(cells))


def checks_table(evidence: Evidence) -> Table | None:
    rows = evidence.of_featured("checks")
    if rows.empty or (rows := rows.dropna(subset="passed")).empty:
        return None
    rows = rows.sort_values("term", kind="stable").sort_values("order", kind="stable")
    cells = {
        "Model": rows["view"],
        "Term": rows["term"],
        "Check": [_label(check, evidence.wording) for _, check in rows.iterrows()],
        "Its slope": fixed(rows["estimate"]),
        "95% interval": interval(rows, "low", "high"),
        "Difference": interval(rows, "difference_low", "difference_high"),
        "p": p_values(rows["p"]),
        "Passed": rows["passed"].map({True: "yes", False: "no"}),
    }
    caption = evidence.wording.fill(
        "The checks, in SDs of the {outcome}. For chance and shuffles, the interval holds 95% of"
        " their slopes. The difference is the model's slope less the check's."
    )
    return Table("controls", caption, pd.DataFrame(cells))


def verdict(evidence: Evidence) -> Figure | None:
    """A band for each model, and in it a panel for each term."""
    if evidence.wording.is_one_phrase:
        return None
    bands = {
        evidence.name(key): (evidence.table("verdicts", key), evidence.table("checks", key))
        for key in evidence.featured
    }
    return forest(bands, evidence.wording)


def forest(
    bands: Mapping[str, tuple[pd.DataFrame, pd.DataFrame]], wording: Wording
) -> Figure | None:
    """`bands` has the verdicts and the checks to draw under each title."""
    lines = {title: _lines(*tables, wording) for title, tables in bands.items()}
    lines = {title: rows for title, rows in lines.items() if rows["estimate"].notna().any()}
    if not lines:
        return None
    heights = [rows["label"].nunique() + 3 for rows in lines.values()]
    figure = canvas.blank(_ROW_INCHES * sum(heights) + 0.4)
    grid = figure.subplots(
        len(lines), 2, sharex=True, sharey="row", squeeze=False, height_ratios=heights
    )
    for (title, rows), band in zip(lines.items(), grid, strict=True):
        labels = list(dict.fromkeys(rows["label"]))
        rows = rows.assign(y=rows["label"].map(labels.index))
        for (term, topic), axes in zip(PREDICTORS.items(), band, strict=True):
            of_term = rows[rows["term"] == term]
            _draw_panel(axes, of_term)
            heading = f"{title}\n{topic}: {of_term['verdict'].iloc[0]}"
            axes.set_title(canvas.wrapped(heading, _TITLE_INCHES))
        band[0].set_yticks(range(len(labels)), labels)
        band[0].set_ylim(len(labels) - 0.4, -0.6)
    for axes in grid[-1]:
        axes.set_xlabel(f"Slope (SDs of the {wording.outcome})")
    return canvas.finish(figure)


def _lines(verdicts: pd.DataFrame, checks: pd.DataFrame, wording: Wording) -> pd.DataFrame:
    """The verdict's own slope in SDs, then the refits, then the baselines."""
    main = verdicts.assign(**{end: verdicts[end] / verdicts["outcome_sd"] for end in _ENDS})
    checks = checks.dropna(subset="passed")
    labels = [textwrap.shorten(_label(c, wording), _LABEL_CHARACTERS) for _, c in checks.iterrows()]
    order = [_BASELINES.index(name) if name in _BASELINES else -1 for name in checks["check"]]
    others = checks.assign(label=labels, order=order).sort_values("order", kind="stable")
    return pd.concat([main.assign(label=wording.name), others], ignore_index=True)


def _draw_panel(axes: Axes, rows: pd.DataFrame) -> None:
    main, is_claim = rows.iloc[0], rows["verdict"].iloc[0] in DIRECTIONS.values()
    axes.axvline(0, color=canvas.GREY, linewidth=0.6)
    axes.axvline(main["estimate"], color="black", linewidth=0.6, linestyle=":")
    for number, (_, row) in enumerate(rows.iterrows()):
        ink, marker, label = "black" if number == 0 else canvas.GREY, "o", None
        if number and is_claim:
            passed = bool(row["passed"])
            ink, marker = canvas.colour(0 if passed else 1), "o" if passed else "X"
            label = "check passed" if passed else "check not passed"
        if pd.isna(row["estimate"]):
            axes.hlines(row["y"], row["low"], row["high"], color=ink, linewidth=6, alpha=0.35)
        else:
            axes.hlines(row["y"], row["low"], row["high"], color=ink, linewidth=1.2)
            axes.plot(row["estimate"], row["y"], marker, color=ink, markersize=4, label=label)


def _label(check: pd.Series, wording: Wording) -> str:
    if check["check"] == "formula":
        return "with " + str(check["name"]).partition("~")[2].strip().replace(
            "freq * predic + ", ""
        )
    return (
        f"boundaries: {check['name']}"
        if check["check"] == "boundaries"
        else check_name(check, wording)
    )
