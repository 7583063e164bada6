"""The tables of a verb phrase study, formatted for reading."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from speechprobe.recipes.verb_particle.report.evidence import Evidence, of_term
from speechprobe.recipes.verb_particle.report.sweep import sweep_table
from speechprobe.recipes.verb_particle.statistics.comparisons import (
    compared_keys,
    last_layer_slopes,
)
from speechprobe.recipes.verb_particle.statistics.formulas import DURATION_FORMULA, PAPER_FORMULA
from speechprobe.report.page import Table, fixed, funnel_table, interval, p_values
from speechprobe.runs.keys import Key, keys_of

_FORMULA_NAMES = {PAPER_FORMULA: "paper's", DURATION_FORMULA: "with duration"}
_SPREADS = {
    "untrained": "untrained twins",
    "shuffled": "shuffled labels",
    "resampled": "resampled training sets",
    "boundaries": "other boundaries and pooling",
}


def formula_names(evidence: Evidence) -> dict[str, str]:
    used = list(dict.fromkeys(evidence.table("effects").get("formula", ())))
    users = [formula for formula in used if formula not in _FORMULA_NAMES]
    return {
        formula: _FORMULA_NAMES.get(formula) or f"own {users.index(formula) + 1}"
        for formula in used
    }


def _featured(evidence: Evidence, name: str) -> pd.DataFrame:
    parts = [evidence.table(name, key).assign(name=evidence.name(key)) for key in evidence.featured]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def effects_table(evidence: Evidence, slopes_only: bool = False) -> Table | None:
    rows = _featured(evidence, "effects")
    if rows.empty:
        return None
    rows = rows[~rows["exploratory"]]
    is_slope = (rows["term"] != "Intercept") & ~rows["term"].str.endswith("_sd")
    cells = {
        "Model": rows["name"],
        "Formula": rows["formula"].map(formula_names(evidence)),
        "Term": rows["term"],
        "Mean": fixed(rows["mean"]),
        "SD": fixed(rows["sd"]),
        "95% interval": interval(rows),
        "P(>0)": fixed(rows["p_gt_0"].where(~rows["term"].str.endswith("_sd")), 3),
        "In logit SDs": fixed((rows["mean"] / rows["logit_sd"]).where(is_slope)),
        "Items": fixed(rows["items"], 0),
        "Phrases": fixed(rows["phrases"], 0),
    }
    table = pd.DataFrame(cells)
    if slopes_only:
        table = table[is_slope].drop(columns=["SD", "In logit SDs", "Items", "Phrases"])
    return Table("effects", "The mixed model at the last layer.", table)


def _control_rows(evidence: Evidence, key: Key) -> Iterator[tuple[str, str, str]]:
    slopes = last_layer_slopes(evidence.table("effects", key))
    for _, slope in slopes.iterrows():
        term, scale = slope["term"], slope["logit_sd"]
        of_this_term = partial(of_term, term=term)
        yield term, "the model itself", _estimate(slope, scale)
        for row in of_this_term(evidence.table("differences", key)):
            if row["layer"] == slope["layer"]:
                yield term, "trained − untrained", _estimate(row, 1)
        for row in of_this_term(evidence.table("permutations", key)):
            span = f"{row['null_q2.5'] / scale:.2f} to {row['null_q97.5'] / scale:.2f}"
            yield term, "permuted counts (middle 95%)", f"{span}, p = {row['p']:.3f}"
        for over, name in _SPREADS.items():
            for row in of_this_term(evidence.controls_of("ranges", key, over)):
                ends = (f"{row[end]:.2f}" for end in ("lowest_in_sds", "highest_in_sds"))
                yield term, f"{name} ({row['fits']})", " to ".join(dict.fromkeys(ends))
        for control, name in (
            ("dimensions", "projected to a common width"),
            ("acoustic", "log-mel frames alone"),
        ):
            for row in of_this_term(
                last_layer_slopes(evidence.controls_of("effects", key, control))
            ):
                yield term, name, _estimate(row, row["logit_sd"])


def _estimate(row: pd.Series, scale: float) -> str:
    return f"{row['mean'] / scale:.2f} [{row['q2.5'] / scale:.2f}, {row['q97.5'] / scale:.2f}]"


def _controls_table(evidence: Evidence) -> Table | None:
    rows = [
        (evidence.name(key), *row)
        for key in evidence.featured
        for row in _control_rows(evidence, key)
    ]
    if len({row[2] for row in rows}) < 2:
        return None
    cells = pd.DataFrame(rows, columns=["Model", "Term", "Control", "Slope"]).set_index(
        ["Model", "Term", "Control"]
    )
    wide = cells["Slope"].unstack("Term", sort=False).fillna("").reset_index()
    caption = (
        "Last-layer slopes in SDs of the logit: a mean with its 95% interval, or a range over fits."
    )
    return Table("controls", caption, wide)


def _plain_tables(evidence: Evidence) -> Iterator[Table]:
    if not (rows := _featured(evidence, "collinearity")).empty:
        cells = {
            "Model": rows["name"],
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
    if not (rows := _featured(evidence, "smooths")).empty:
        cells = {"Model": rows["name"], "Predictor": rows["predictor"], "EDF": fixed(rows["edf"])}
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
            "Correlation of last-layer logits between views of the same items.",
            pd.DataFrame(cells),
        )
    if not (rows := evidence.table("funnel")).empty:
        caption = (
            "From the corpus to the items analysed. Each positive brings a negative into the"
            " reserve step."
        )
        yield funnel_table(rows, caption)


def build_tables(evidence: Evidence) -> list[Table]:
    tables = [
        effects_table(evidence),
        sweep_table(evidence),
        _controls_table(evidence),
        *_plain_tables(evidence),
    ]
    return [table for table in tables if table]


def list_problems(evidence: Evidence) -> list[str]:
    """One line for each fit that was not made, with layers that share a cause together."""
    problems = evidence.table("problems")
    if problems.empty:
        return []
    lines = []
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
