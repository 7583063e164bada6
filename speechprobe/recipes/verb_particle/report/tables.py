"""The tables of a study, formatted for reading."""

from collections.abc import Iterator

import pandas as pd

from speechprobe.keys import Key, keys_of
from speechprobe.recipes.verb_particle.report.controls import checks_table, verdict_table
from speechprobe.recipes.verb_particle.report.elsewhere import elsewhere_table
from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.recipes.verb_particle.report.sweep import sweep_table
from speechprobe.recipes.verb_particle.statistics.comparisons import (
    compared_keys,
)
from speechprobe.recipes.verb_particle.statistics.formulas import (
    DURATION_FORMULA,
    ONE_OPENING_FORMULA,
    PAPER_FORMULA,
    WORD_FORMULA,
)
from speechprobe.report.page import Table, fixed, funnel_table, interval, p_values

_FORMULA_NAMES = {
    PAPER_FORMULA: "paper's",
    DURATION_FORMULA: "with duration",
    **dict.fromkeys((WORD_FORMULA, ONE_OPENING_FORMULA), "with word frequency"),
}


def formula_names(evidence: Evidence) -> dict[str, str]:
    used = list(dict.fromkeys(evidence.table("effects").get("formula", ())))
    users = [formula for formula in used if formula not in _FORMULA_NAMES]
    return {
        formula: _FORMULA_NAMES.get(formula) or f"own {users.index(formula) + 1}"
        for formula in used
    }


def effects_table(evidence: Evidence, slopes_only: bool = False) -> Table | None:
    rows = evidence.of_featured("effects")
    if rows.empty:
        return None
    rows = rows[~rows["exploratory"]]
    is_slope = (rows["term"] != "Intercept") & ~rows["term"].str.endswith(("_sd", "_cor"))
    cells = {
        "Model": rows["view"],
        "Formula": rows["formula"].map(formula_names(evidence)),
        "Term": rows["term"],
        "Mean": fixed(rows["mean"]),
        "SD": fixed(rows["sd"]),
        "95% interval": interval(rows),
        "P(>0)": fixed(rows["p_gt_0"].where(~rows["term"].str.endswith("_sd")), 3),
        "In SDs": fixed((rows["mean"] / rows["logit_sd"]).where(is_slope)),
        "Items": fixed(rows["items"], 0),
        "Phrases": fixed(rows["phrases"], 0),
    }
    table = pd.DataFrame(cells)
    if slopes_only:
        table = table[is_slope].drop(columns=["SD", "In SDs", "Items", "Phrases"])
    return Table(
        "effects",
        "The paper's mixed model at the last layer, which takes phrases to be independent.",
        table,
    )


def _window_table(rows: pd.DataFrame) -> Table:
    last, worst = (rows.sort_values(name).groupby("order").last() for name in ("layer", "error"))
    cells = {
        "Model": last["view"],
        "Clips": fixed(last["clips"], 0),
        "Error, last layer": fixed(last["error"], 3),
        "Expected r": fixed(last["expected_r"], 3),
        "Worst layer": fixed(worst["layer"], 0),
        "Error there": fixed(worst["error"], 3),
    }
    caption = (
        "The fast window beside the padded one, on a few clips read both ways. Errors are in SDs"
        " between the test items' vectors."
    )
    return Table("window_agreement", caption, pd.DataFrame(cells))


def _plain_tables(evidence: Evidence) -> Iterator[Table]:
    if not (rows := evidence.of_featured("collinearity")).empty:
        cells = {
            "Model": rows["view"],
            "Formula": rows["formula"].map(formula_names(evidence)),
            "Term": rows["term"],
            "r with freq": fixed(rows["r_with_freq"]),
            "VIF": fixed(rows["vif"]),
        }
        distinct = pd.DataFrame(cells).drop_duplicates(list(cells)[1:])
        caption = (
            "Correlation and variance inflation of the predictors. Models with the same values are"
            " listed once."
        )
        yield Table("collinearity", caption, distinct)
    if not (rows := evidence.of_featured("smooths")).empty:
        cells = {"Model": rows["view"], "Predictor": rows["predictor"], "EDF": fixed(rows["edf"])}
        cells |= {"F": fixed(rows["F"], 1), "p": p_values(rows["p"])}
        caption = (
            "The GAMs. Each p includes the main effect of layer, so it does not test the"
            " hypothesis."
        )
        yield Table("smooths", caption, pd.DataFrame(cells))
    if not (rows := evidence.table("agreement")).empty:
        firsts, seconds = zip(*compared_keys(rows), strict=True)
        cells = {
            "View": list(map(evidence.name, firsts)),
            "Other view": list(map(evidence.name, seconds)),
            "Items": fixed(rows["items"], 0),
            "r, items": fixed(rows["r_items"]),
            "r, phrase means": fixed(rows["r_phrases"]),
            "r, within phrases": fixed(rows["r_within"]),
        }
        yield Table(
            "agreement",
            "Correlation of last-layer scores between views of the same items.",
            pd.DataFrame(cells),
        )
    if not (rows := evidence.of_featured("window_agreement")).empty:
        yield _window_table(rows)
    if not (rows := evidence.table("funnel")).empty:
        pairs = " Each positive brings a negative into the reserve step."
        caption = "From the corpus to the items analysed." + pairs * evidence.wording.has_probe
        yield funnel_table(rows, caption)


def fit_cautions(evidence: Evidence) -> list[str]:
    """What is doubtful about the last layer's fits of the user's formulas."""
    rows = evidence.of_featured("effects")
    if "cautions" not in rows:
        return []
    rows = rows[~rows["exploratory"] & (rows["cautions"].fillna("") != "")]
    doubts = rows[["view", "formula", "cautions"]].drop_duplicates().itertuples(index=False)
    return [f"{view}: under {formula}, {cautions}." for view, formula, cautions in doubts]


def build_tables(evidence: Evidence) -> list[Table]:
    tables = [
        verdict_table(evidence),
        elsewhere_table(evidence),
        effects_table(evidence),
        sweep_table(evidence),
        checks_table(evidence),
        *_plain_tables(evidence),
    ]
    return [table for table in tables if table]


def list_problems(evidence: Evidence) -> list[str]:
    """One line for each fit that is doubtful or was not made; layers may share a line."""
    problems = evidence.table("problems")
    lines = fit_cautions(evidence)
    if problems.empty:
        return lines
    problems = problems[
        (problems["control"] == "none") & (problems["variant"] == "none")
        | ~problems.duplicated("cause")
    ]
    for (*_, analysis, cause), rows in problems.groupby(
        [*Key._fields, "analysis", "cause"], sort=False
    ):
        [key] = keys_of(rows)
        name = evidence.name(key) + ("" if key.is_main else f" [{key.control}, {key.variant}]")
        layers = "" if (rows["layer"] == "all").all() else f" at layer {', '.join(rows['layer'])}"
        lines.append(f"{name}: {analysis} was not fitted{layers}, because {cause}.")
    return lines
