"""The report's opening statement: each effect in plain words, weighed against its controls."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from speechprobe.recipes.verb_particle.report.evidence import Evidence, of_term
from speechprobe.recipes.verb_particle.statistics.comparisons import last_layer_slopes
from speechprobe.recipes.verb_particle.statistics.formulas import DURATION_FORMULA, PAPER_FORMULA
from speechprobe.recipes.verb_particle.statistics.predictors import PREDICTORS
from speechprobe.runs.keys import Key

MIN_POSITIVES_FOR_VERDICT = 100
MIN_ACCURACY_FOR_VERDICT = 0.75
ALPHA = 0.05

_CONTROLS = ("untrained", "shuffled", "permuted", "resampled", "dimensions", "acoustic")
_ADJECTIVES = {"freq": "frequent", "predic": "predictable"}


@dataclass(frozen=True)
class Finding:
    name: str
    withheld: str | None  # why there is no verdict
    statements: list[str]
    not_run: list[str]


def state_findings(evidence: Evidence) -> list[Finding]:
    return [_finding(evidence, key) for key in evidence.featured]


def _finding(evidence: Evidence, key: Key) -> Finding:
    slopes = last_layer_slopes(evidence.table("effects", key))
    if slopes.empty:
        problems = evidence.table("problems", key)
        causes = problems[problems["analysis"].isin([PAPER_FORMULA, "all"])]["cause"]
        return Finding(
            evidence.name(key), f"the model could not be fitted: {causes.iloc[-1]}", [], []
        )
    withheld = _reason_to_withhold(evidence, key)
    statements = [_statement(evidence, key, row, withheld is None) for _, row in slopes.iterrows()]
    controls = [control for control in _CONTROLS if control != "acoustic" or evidence.is_speech]
    not_run = [
        c for c in controls if last_layer_slopes(evidence.controls_of("effects", key, c)).empty
    ]
    if not evidence.table("permutations", key).empty:
        not_run = [control for control in not_run if control != "permuted"]
    return Finding(evidence.name(key), withheld, statements, not_run)


def _reason_to_withhold(evidence: Evidence, key: Key) -> str | None:
    if evidence.is_synthetic:
        return "synthetic speech is no evidence"
    probes = evidence.table("probes", key)
    if probes.empty:
        return None
    last = probes.sort_values("layer").iloc[-1]
    if last["positives"] < MIN_POSITIVES_FOR_VERDICT:
        return (
            f"the probe had {last['positives']} training positives, and a verdict needs"
            f" {MIN_POSITIVES_FOR_VERDICT}"
        )
    if last["accuracy"] < MIN_ACCURACY_FOR_VERDICT:
        return f"the probe is right on only {last['accuracy']:.0%} of the validation words"
    return None if last["converged"] else "the probe did not converge"


def _statement(evidence: Evidence, key: Key, slope: pd.Series, gives_verdict: bool) -> str:
    term, word = slope["term"], evidence.target
    estimate = (
        f"{_signed(slope['mean'])} logits for each SD of {PREDICTORS[term]}, {_interval(slope)}"
    )
    if not gives_verdict:
        return f"Estimate: {estimate}."
    if not _sign(slope):
        return f"There is no credible effect of {PREDICTORS[term]}: {estimate}."
    direction = "less" if slope["mean"] < 0 else "more"
    claim = (
        f"In more {_ADJECTIVES[term]} phrases, {word} is {direction} like standalone {word}:"
        f" {estimate}."
    )
    checks = list(_checks(evidence, key, slope))
    if doubts := [doubt for passed, doubt in checks if not passed]:
        return f"{claim} Treat this with caution: {'; '.join(doubts)}."
    return f"{claim} It holds under every check that was run." if checks else claim


def _checks(evidence: Evidence, key: Key, slope: pd.Series) -> Iterator[tuple[bool, str]]:
    """Whether a credible slope passes each check that was run, and what to say if it does not."""
    of_this_term = partial(of_term, term=slope["term"])

    def control(name: str) -> Iterator[pd.Series]:
        return of_this_term(last_layer_slopes(evidence.controls_of("effects", key, name)))

    sign, effects = _sign(slope), evidence.table("effects", key)
    for row in of_this_term(evidence.table("differences", key)):
        if row["layer"] == slope["layer"]:
            difference = f"{_signed(row['mean'])} SDs, {_interval(row)}"
            yield (
                _sign(row) == sign,
                f"it is not credibly beyond the untrained twin's ({difference})",
            )
    for row in of_this_term(evidence.table("permutations", key)):
        yield row["p"] < ALPHA, f"permuted counts often give as much (p = {row['p']:.2f})"
    for row in of_this_term(evidence.controls_of("ranges", key, "shuffled")):
        largest = max(abs(row["lowest_in_sds"]), abs(row["highest_in_sds"]))
        yield (
            largest < abs(slope["in_sds"]),
            "a probe trained on shuffled labels can show as large a slope",
        )
    for over, what in (
        ("resampled", "the probe's training set"),
        ("boundaries", "the word boundaries"),
    ):
        for row in of_this_term(evidence.controls_of("ranges", key, over)):
            yield (
                np.sign(row["lowest"]) == sign == np.sign(row["highest"]),
                f"its sign depends on {what}",
            )
    for row in control("dimensions"):
        yield (
            _sign(row) == sign,
            "it is not credible once the vectors are projected to a common width",
        )
    for row in control("acoustic") if key.component != "text" else ():
        yield _sign(row) != sign, "the word's log-mel frames alone show it too"
    for formula in effects["formula"][effects["formula"] != PAPER_FORMULA].unique():
        what = "once duration is controlled" if formula == DURATION_FORMULA else f"under {formula}"
        for row in of_this_term(last_layer_slopes(effects, formula)):
            yield _sign(row) == sign, f"it is not credible {what}"


def _sign(row: pd.Series) -> int:
    """Zero unless the 95% interval lies wholly on one side of zero."""
    return int(row["q2.5"] > 0) - int(row["q97.5"] < 0)


def _interval(row: pd.Series) -> str:
    return f"95% interval {_signed(row['q2.5'])} to {_signed(row['q97.5'])}"


def _signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "−")  # a line may break after a hyphen
