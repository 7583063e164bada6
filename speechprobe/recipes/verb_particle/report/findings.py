"""The opening statement: how much data there was, the answers, and what could undermine them."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from speechprobe.keys import Key
from speechprobe.recipes.verb_particle.construction import Wording
from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.recipes.verb_particle.statistics.elsewhere import ONE_PHRASE
from speechprobe.recipes.verb_particle.statistics.judging import flaw_of
from speechprobe.recipes.verb_particle.statistics.predictors import PREDICTORS
from speechprobe.recipes.verb_particle.verdict.rules import DIRECTIONS, NEGLIGIBLE
from speechprobe.stats.estimates import ALPHA

CHECK_NAMES = {
    "verb": "the {lead}'s own frequency held fixed",
    "permuted": "chance, by {cluster}",
    "shuffled": "{shuffled}",
    "untrained": "untrained twins",
    "acoustic": "the sound alone",
    "placebo": "other words {place}",
    "dimensions": "vectors cut to a common width",
    "counts": "a second source of counts",
    "formula": "another formula",
    "boundaries": "other word boundaries",
    "resampled": "the variation between retrained probes",
}
_DOUBTS = {
    "verb": "With the {lead}'s own frequency held fixed, the slope has the other sign",
    "permuted": "Chance alone often gives as large a slope",
    "shuffled": "{shuffled}, which learn nothing, often show as much",
    "untrained": "It is not clearly larger than in untrained copies of the model",
    "acoustic": "It is not clearly larger than the word's sound alone gives",
    "dimensions": "It is not clear once the vectors are cut to a common width",
    "counts": "It is not clear with counts from {name}",
    "formula": "It is not clear under {name}",
    "boundaries": "It is not clear with the word boundaries of “{name}”",
}
_ADJECTIVES = {"freq": "frequent", "predic": "predictable"}


@dataclass(frozen=True)
class Answer:
    """`doubts` are the checks that a claim failed, and `support` what it passed."""

    topic: str
    verdict: str
    claim: str
    size: str
    support: str
    doubts: list[str]

    @property
    def headline(self) -> str:
        call = f"a {self.verdict} effect" if self.verdict in DIRECTIONS.values() else self.verdict
        return f"{self.topic}: {call}{', with caution' if self.doubts else ''}."


@dataclass(frozen=True)
class Finding:
    name: str
    sample: str
    answers: list[Answer]
    untested: list[str]


def state_findings(evidence: Evidence) -> list[Finding]:
    return [_finding(evidence, key) for key in evidence.featured]


def check_name(check: pd.Series, wording: Wording) -> str:
    if check["check"] == "placebo" and check["name"]:
        return wording.placebo.format(check["name"])
    if check["check"] == "formula":
        return str(check["name"])
    return wording.fill(CHECK_NAMES[check["check"]])


def _finding(evidence: Evidence, key: Key) -> Finding:
    if evidence.wording.is_one_phrase:
        return _of_one_phrase(evidence, key)
    verdicts, checks = evidence.table("verdicts", key), evidence.table("checks", key)
    wording = evidence.wording
    answers = [
        _answer(verdict, checks[checks["term"] == verdict["term"]], wording)
        for _, verdict in verdicts.iterrows()
    ]
    first = verdicts.iloc[0]
    untested = list(_untested(first, checks, wording))
    return Finding(evidence.name(key), _sample(first, wording), answers, untested)


def _of_one_phrase(evidence: Evidence, key: Key) -> Finding:
    rows, word = evidence.table("elsewhere", key), evidence.wording.word
    untested = [f"No verdict is given, and no slope is checked, because {ONE_PHRASE}."]
    if rows.empty:
        return Finding(evidence.name(key), "", [], untested)
    last, probe = rows.iloc[-1], evidence.table("probes", key).iloc[-1]
    clusters = "segments" if last["clustered_by"] == "segment" else "recordings or documents"
    sample = (
        f"The analysis has {last['items']:,} tokens of the phrase and {last['items_elsewhere']:,}"
        f" of {word} elsewhere, from {last['clusters']:,} {clusters}."
    )
    call = "lower" if last["high"] < 0 else "higher" if last["low"] > 0 else "not clearly different"
    difference, low, high = (_signed(last[name]) for name in ("difference", "low", "high"))
    claim = (
        f"In the phrase, the last layer's score of {word} differs from that elsewhere by"
        f" {difference} logits (95% interval {low} to {high})."
    )
    doubts = (
        [f"{flaw[0].upper()}{flaw[1:]}."]
        if (flaw := flaw_of({str(k): v for k, v in probe.items()}))
        else []
    )
    answer = Answer("Score in the phrase", call, claim, "", "", doubts)
    return Finding(evidence.name(key), sample, [answer], untested)


def _sample(verdict: pd.Series, wording: Wording) -> str:
    items, phrases, lemmas, items_lost, phrases_lost = (
        int(verdict[name]) for name in ("items", "phrases", "lemmas", "items_lost", "phrases_lost")
    )
    lost = (
        f"Another {items_lost:,} tokens, of {phrases_lost:,} phrase{'s' * (phrases_lost != 1)}"
        f" ({phrases_lost / (phrases + phrases_lost):.1%} of all), were lost for want of counts."
        if items_lost
        else "No phrase was lost for want of counts."
    )
    return (
        f"The analysis has {items:,} tokens of {phrases:,} phrases, which {wording.are_built_on}"
        f" {lemmas:,} {wording.cluster}s. Their counts came from {verdict['counts']}. {lost}"
    )


def _answer(verdict: pd.Series, checks: pd.DataFrame, wording: Wording) -> Answer:
    word = wording.word
    topic, call = PREDICTORS[verdict["term"]], verdict["verdict"]
    if call in DIRECTIONS.values():
        adjective, direction = (
            _ADJECTIVES[verdict["term"]],
            "less" if call == "negative" else "more",
        )
        claim = f"In more {adjective} phrases, {word} is {direction} like {wording.elsewhere}."
    elif call == "negligible":
        claim = f"Any effect is too small to matter: under {NEGLIGIBLE} standard deviations."
    elif call == "withheld":
        claim = f"No verdict is given, because {verdict['reason']}."
    elif verdict["reason"]:
        claim = f"No effect can be claimed, because {verdict['reason']}."
    else:
        claim = "These data cannot tell whether there is an effect."
    size = _size(verdict, topic, wording) if pd.notna(verdict["estimate"]) else ""
    if call not in DIRECTIONS.values():
        return Answer(topic.capitalize(), call, claim, size, "", [])
    counted = checks.dropna(subset="passed")
    is_passed = counted["passed"].astype(bool)
    doubts = list(_doubts(verdict, counted[~is_passed], wording))
    support = f"It passes {is_passed.sum()} of the {len(counted)} checks that were made."
    if verdict["placebos"] == "particular":
        support += f" It is particular to {word}: it exceeds that of each other word tried."
    return Answer(topic.capitalize(), call, claim, size, support, doubts)


def _size(verdict: pd.Series, topic: str, wording: Wording) -> str:
    estimate, low, high = (_signed(verdict[name]) for name in ("estimate", "low", "high"))
    in_sds = abs(verdict["estimate"]) / verdict["outcome_sd"]
    return (
        f"For each standard deviation of {topic}, the score changes by {estimate} {wording.unit}"
        f" (95% interval {low} to {high}), which is {in_sds:.2f} of its own standard deviation."
    )


def _doubts(verdict: pd.Series, failed: pd.DataFrame, wording: Wording) -> Iterator[str]:
    """In the order of the checks, with the placebos together at the end."""
    for _, check in failed[failed["check"] != "placebo"].iterrows():
        # A check that fails with a small p fails for another reason, such as its direction.
        p = f"p = {check['p']:.2g}" if check["p"] > ALPHA else ""
        details = "; ".join(filter(None, (p, check["note"])))
        doubt = wording.fill(_DOUBTS[check["check"]], name=check["name"])
        doubt = doubt[0].upper() + doubt[1:]
        yield f"{doubt} ({details})." if details else f"{doubt}."
    word = wording.word
    rivals = failed[failed["check"] == "placebo"]
    if verdict["placebos"] == "common":
        is_alike = rivals["high"] < 0 if verdict["estimate"] < 0 else rivals["low"] > 0
        yield (
            f"It is common to other words {wording.place}, and not particular to {word}:"
            f" it is also seen for {_listed(rivals[is_alike], 'and', wording)}."
        )
    elif len(rivals):
        others = _listed(rivals, "or", wording)
        yield f"It may not be particular to {word}: it is not clearly larger than for {others}."


def _listed(placebos: pd.DataFrame, conjunction: str, wording: Wording) -> str:
    return f" {conjunction} ".join(map(wording.placebo.format, placebos["name"]))


def _untested(verdict: pd.Series, checks: pd.DataFrame, wording: Wording) -> Iterator[str]:
    if verdict["not_run"]:
        names = [wording.fill(CHECK_NAMES[name]) for name in verdict["not_run"].split("; ")]
        yield f"Not checked: {'; '.join(names)}."
    uncounted = checks[checks["passed"].isna()].drop_duplicates(["check", "name"])
    for _, check in uncounted.iterrows():
        yield f"Not counted: {check_name(check, wording)}, because {check['note']}."


def _signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "−")  # a line may break after a hyphen
