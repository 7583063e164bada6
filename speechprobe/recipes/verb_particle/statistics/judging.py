"""Setting each model's last layer beside its controls, and judging it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from speechprobe.keys import NONE, Key
from speechprobe.recipes.verb_particle.construction import Wording
from speechprobe.recipes.verb_particle.statistics.fits import Plan, Tables, last_layer
from speechprobe.recipes.verb_particle.statistics.formulas import (
    PAPER_FORMULA,
    design_of,
    explains_logit,
)
from speechprobe.recipes.verb_particle.statistics.predictors import PREDICTORS, with_counts
from speechprobe.recipes.verb_particle.verdict import Case, Measurement, Refit, judge
from speechprobe.recipes.verb_particle.verdict.case import phrase_means

MIN_POSITIVES_FOR_VERDICT = 100
MIN_ACCURACY_FOR_VERDICT = 0.75

_NOTHING = pd.DataFrame(columns=["phrase", "lemma", "outcome", *PREDICTORS])


@dataclass(frozen=True)
class Claim:
    """A key that gets a verdict, with how it was fitted and where its counts came from."""

    key: Key
    plan: Plan
    fits: Tables
    counts: str
    second_counts: pd.DataFrame | None = None
    second_source: str = ""


@dataclass
class LastLayers:
    """Every key's scored items at its last layer, gathered as the keys are fitted."""

    wording: Wording = field(default_factory=Wording)
    measured: dict[Key, Measurement] = field(default_factory=dict)
    replicates: dict[Key, Mapping[str, pd.DataFrame]] = field(default_factory=dict)

    def add(self, key: Key, rows: pd.DataFrame | None, flaw: str | None = None) -> None:
        items = _NOTHING if rows is None else last_layer(rows).assign(outcome=lambda r: r["logit"])
        self.measured[key] = Measurement(items, flaw=flaw)

    def judge(self, claim: Claim) -> Tables:
        key = claim.key
        case = Case(
            replace(self.measured[key], resampled=self._replicates(key, "resampled")),
            shuffled=self._replicates(key, "shuffled"),
            projected=self._replicates(key, "dimensions"),
            twins=[self._like(key, twin) for twin in self._controls(key, "untrained")],
            acoustic=next((self._like(key, k) for k in self._controls(key, "acoustic")), None),
            placebos={k.variant: self._placebo(k) for k in self._controls(key, "placebo")},
            variants={k.variant: self._like(key, k) for k in self._controls(key, NONE)},
            formulas=dict(self._refits(claim)),
            second_counts=claim.second_counts,
            permute=claim.plan.permute,
            seed=claim.plan.seed,
            wording=self.wording,
        )
        verdicts, checks = judge(case)
        checks["name"] = checks["name"].mask(checks["check"] == "counts", claim.second_source)
        lacking = "; ".join(_not_run(case, hears=key.component in ("encoder", "decoder")))
        verdicts = verdicts.assign(
            counts=claim.counts, not_run=lacking, outcome=self.wording.outcome
        )
        return {"verdicts": verdicts, "checks": checks}

    def _controls(self, key: Key, control: str) -> list[Key]:
        def belongs(other: Key) -> bool:
            if control == "acoustic":
                return other.experiment == key.experiment and key.component != "text"
            has_variant = other.variant != NONE
            return other.condition == key.condition and (control != NONE or has_variant)

        return [k for k in self.measured if key.is_main and k.control == control and belongs(k)]

    def _like(self, key: Key, control: Key) -> Measurement:
        """The control's measurement with the key's counts, as the acoustic one may have others."""
        known = self.measured[key].items.groupby("phrase", observed=True)[[*PREDICTORS]].first()
        items = self.measured[control].items.drop(columns=list(PREDICTORS))
        return Measurement(items.join(known, on="phrase"))

    def _placebo(self, key: Key) -> Measurement:
        placebo = replace(self.measured[key], resampled=self._replicates(key, "resampled"))
        if not placebo.flaw and placebo.items["freq"].isna().all():
            remedy = f"add them with `count --target {key.variant}`"
            return replace(placebo, flaw=f"the counts lack its phrases; {remedy}")
        return placebo

    def _replicates(self, key: Key, control: str) -> pd.DataFrame | None:
        """Where none were kept, as in a user's table, the control's own keys serve."""
        if control in self.replicates.get(key, ()):
            return self.replicates[key][control]
        tables = [self.measured[other].items for other in self._controls(key, control)]
        means = [phrase_means(t[["outcome"]], t["phrase"].astype(str)) for t in tables]
        phrases = self.measured[key].items.dropna(subset="freq")["phrase"].astype(str).unique()
        whole = [table for table in means if table.reindex(phrases).notna().all(axis=None)]
        return pd.concat(whole, axis=1, ignore_index=True) if whole else None

    def _refits(self, claim: Claim) -> Iterator[tuple[str, Refit]]:
        if "effects" not in claim.fits:
            return
        effects = claim.fits["effects"].query("not exploratory")
        rows = with_counts(self.measured[claim.key].items)
        for formula, posterior in effects.groupby("formula", sort=False):
            if formula != PAPER_FORMULA and explains_logit(str(formula)):
                yield (
                    str(formula),
                    Refit(design_of(str(formula), rows), posterior.set_index("term")),
                )


def flaw_of(probe: Mapping[str, Any], is_probe: bool = True) -> str | None:
    """Why a last-layer probe supports no verdict, from its row of probes.csv."""
    if (positives := probe["positives"]) < MIN_POSITIVES_FOR_VERDICT:
        needed = MIN_POSITIVES_FOR_VERDICT
        had = "the probe had {} training positives" if is_probe else "there are {} reference uses"
        return f"{had.format(positives)}, and a verdict needs {needed}"
    if probe["accuracy"] < MIN_ACCURACY_FOR_VERDICT:
        judged = "the probe" if is_probe else "similarity"
        return f"{judged} is right on only {probe['accuracy']:.0%} of the validation words"
    return None if probe["converged"] else "the probe did not converge"


def _not_run(case: Case, hears: bool) -> Iterator[str]:
    was_run = {
        "untrained": bool(case.twins),
        "placebo": bool(case.placebos),
        "shuffled": case.shuffled is not None,
        "permuted": case.permute,
        "resampled": case.main.resampled is not None,
        "dimensions": case.projected is not None,
        "acoustic": bool(case.acoustic) or not hears,
        "counts": case.second_counts is not None,
    }
    return (
        name
        for name, is_there in was_run.items()
        if not is_there and name not in case.wording.meaningless
    )
