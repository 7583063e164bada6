"""From slopes and their checks to verdicts."""

import numpy as np
import pandas as pd

from corpora.errors import UnusableError
from speechprobe.recipes.verb_particle.construction import Wording
from speechprobe.recipes.verb_particle.verdict.case import Case, Measurement
from speechprobe.recipes.verb_particle.verdict.checks import Check, run_checks
from speechprobe.recipes.verb_particle.verdict.slopes import ONE_OPENING, TERMS, Slopes
from speechprobe.stats.estimates import Estimate

NEGLIGIBLE = 0.1  # SDs of the outcome for each SD of the predictor
MAX_LOST_SHARE = 0.2  # of the phrases, for want of counts
COUNTS_TOLERANCE = 0.05  # SDs by which two sources' slopes may differ
MIN_DF = 4  # below it, the small-sample correction itself fails (Tipton 2015)

DIRECTIONS = {-1: "negative", 1: "positive"}
VERDICT_COLUMNS = [
    *("term", "verdict", "estimate", "low", "high", "cautions", "reason", "placebos"),
    *("se", "df", "p", "outcome_sd", "items", "phrases", "lemmas", "items_lost", "phrases_lost"),
    "retrainings",
]
CHECK_COLUMNS = [
    *("term", "check", "name", "passed", "estimate", "low", "high"),
    *("difference", "difference_low", "difference_high", "p", "p_error", "note"),
]
# Free of numbers, so that two runs' cautions can be compared as text.
CAUTIONS = {
    "verb": "the {lead}'s own frequency could explain it",
    "permuted": "it fails the permutation test",
    "shuffled": "{shuffled} often show as large a slope",
    "untrained": "it is not shown to exceed that of untrained twins",
    "acoustic": "it is not shown to exceed that of the sound alone",
    "dimensions": "it is not found once the vectors are projected to a common width",
    "counts": "it is not found with the second source of counts",
    "formula": "it is not found under {name}",
    "boundaries": "it is not found with every choice of word boundaries",
}
PLACEBO_CAUTIONS = {
    "common": "other words {place} show it too",
    "undecided": "it is not shown to exceed that of other words {place}",
}


def judge(case: Case) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The verdict on each term, in the outcome's units, and the checks, in its SDs."""
    sample = _sample(case.main)
    flaw = case.main.flaw or _too_many_lost(sample)

    def withheld(term: str, reason: str) -> dict[str, object]:
        blank = {"cautions": "", "placebos": ""}
        return {"term": term, "verdict": "withheld", "reason": flaw or reason, **blank, **sample}

    try:
        main = Slopes(case.main)
    except UnusableError as error:
        verdicts, checks = [withheld(term, str(error)) for term in TERMS], []
    else:
        checks = list(run_checks(main, case))
        verdicts = [
            _verdict(main, term, [c for c in checks if c.term == term], flaw, case.wording) | sample
            if term in main.terms
            else withheld(term, ONE_OPENING)
            for term in TERMS
        ]
    return (
        pd.DataFrame(verdicts, columns=VERDICT_COLUMNS),
        pd.DataFrame(map(_row, checks), columns=CHECK_COLUMNS).astype({"passed": "boolean"}),
    )


def _sample(measured: Measurement) -> dict[str, int]:
    items, resampled = measured.items, measured.resampled
    analysed = items.dropna(subset=list(TERMS))
    return {
        "items": len(analysed),
        "phrases": analysed["phrase"].nunique(),
        "lemmas": analysed["lemma"].nunique(),
        "items_lost": len(items) - len(analysed),
        "phrases_lost": items["phrase"].nunique() - analysed["phrase"].nunique(),
        "retrainings": 0 if resampled is None or resampled.shape[1] < 2 else resampled.shape[1],
    }


def _verdict(
    main: Slopes, term: str, checks: list[Check], flaw: str | None, wording: Wording
) -> dict[str, object]:
    slope = main.of(term)
    if reason := flaw or _disagreement(slope, checks):
        verdict = "withheld"
    elif slope.df < MIN_DF:
        verdict, reason = "inconclusive", f"the slope rests on a handful of {wording.cluster}s"
    elif not slope.sign:
        is_small = max(-slope.low, slope.high) < NEGLIGIBLE
        verdict = "negligible" if is_small else "inconclusive"
    elif not main.has_one_opening and _is_explained_by_the_verb(term, checks):
        verdict, reason = "inconclusive", wording.fill(CAUTIONS["verb"])
    else:
        verdict = DIRECTIONS[slope.sign]
    is_claim = verdict in DIRECTIONS.values()
    placebos = _placebos(slope, checks) if is_claim else ""
    scaled = slope * main.outcome_sd
    return {
        "term": term,
        "verdict": verdict,
        "estimate": scaled.value,
        "low": scaled.low,
        "high": scaled.high,
        "cautions": "; ".join(_cautions(checks, placebos, wording)) if is_claim else "",
        "reason": reason,
        "placebos": placebos,
        "se": scaled.se,
        "df": slope.df,
        "p": slope.p,
        "outcome_sd": main.outcome_sd,
    }


def _too_many_lost(sample: dict[str, int]) -> str | None:
    lost, phrases = sample["phrases_lost"], sample["phrases_lost"] + sample["phrases"]
    is_many = lost > MAX_LOST_SHARE * phrases
    return f"{lost:,} of the {phrases:,} phrases have no usable counts" if is_many else None


def _disagreement(slope: Estimate, checks: list[Check]) -> str:
    for check in checks:
        if check.check == "counts" and check.slope and check.difference:
            differs = check.difference.sign and abs(check.difference.value) > COUNTS_TOLERANCE
            if differs and check.slope.sign != slope.sign:
                return "two sources of counts give different answers"
    return ""


def _is_explained_by_the_verb(term: str, checks: list[Check]) -> bool:
    """The verb's frequency alone moves both of the paper's slopes, in opposite directions.

    A claim about frequency needs the same sign with the verb's count held fixed. Predictability
    is defined by that count, so there it is enough that the phrase's own count matters at all.
    """
    [check] = [check for check in checks if check.check == "verb"]
    return not (check.passed if term == "freq" else check.slope and check.slope.sign)


def _placebos(slope: Estimate, checks: list[Check]) -> str:
    """Whether the effect is `particular` to the target, `common` to word pairs or `undecided`."""
    counted = [check for check in checks if check.check == "placebo" and check.slope]
    rivals = [check.slope for check in counted if check.slope and not check.passed]
    if not rivals:
        return "particular" if counted else ""
    return "common" if any(rival.sign == slope.sign for rival in rivals) else "undecided"


def _cautions(checks: list[Check], placebos: str, wording: Wording) -> list[str]:
    failed = [check for check in checks if check.passed is False and check.check != "placebo"]
    cautions = dict.fromkeys(
        wording.fill(CAUTIONS[check.check], name=check.name) for check in failed
    )
    return [*cautions, *filter(None, [wording.fill(PLACEBO_CAUTIONS.get(placebos, ""))])]


def _row(check: Check) -> dict[str, object]:
    row = {name: getattr(check, name) for name in ("term", "check", "name", "passed", "note")}
    if slope := check.slope:
        row |= {"estimate": slope.value, "low": slope.low, "high": slope.high, "p": slope.p}
    if difference := check.difference:
        row |= {"difference": difference.value}
        row |= {"difference_low": difference.low, "difference_high": difference.high}
        if check.check != "counts":  # which is passed by its own slope
            row |= {"p": difference.p}
    if null := check.null:
        row |= {"low": null.low, "high": null.high, "p": null.p}
    return row | {"p_error": check.p_error if "p" in row else np.nan}
