"""What `transcribe`, `lens` and `intervene` found in a study, joined to its counts and judged."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import pandas as pd

from corpora.errors import UnusableError
from corpora.opening import SAMPLE
from speechprobe.analyses.behaviour.summaries import less_baseline
from speechprobe.analyses.behaviour.tables import behaviour_tables
from speechprobe.keys import NONE, keys_of
from speechprobe.recipes.verb_particle.items.aligning import Sample
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.recipes.verb_particle.statistics.analysis import Analysis
from speechprobe.recipes.verb_particle.statistics.joining import Logits
from speechprobe.recipes.verb_particle.statistics.predictors import (
    predictors_by_phrase,
    with_counts,
)
from speechprobe.recipes.verb_particle.verdict import Case, Measurement, Refit, judge
from speechprobe.runs.behaviour import Behaviour
from speechprobe.stats.formula import build_design, parse_formula
from speechprobe.stats.mixed import fit_mixed_model

FEWEST_MISSES = 10  # and as many units heard

# Frequent words are shorter, and a shorter word is both easier to miss and less to hide.
_WITH_DURATION = "outcome ~ freq * predic + duration + (1|phrase)"


def tested_units(sample: Sample) -> pd.DataFrame:
    """The test items and the placebos', with the `control` and `variant` of their key."""
    parts = [sample.items.assign(control=NONE, variant=NONE)]
    parts += [units.assign(control="placebo", variant=w) for w, units in sample.placebos.items()]
    units = pd.concat([part for part in parts if len(part)], ignore_index=True)
    return units[units["split"] == "test"].drop(columns="experiment")


def counted_units(sample: Sample, logits: Logits, model: str) -> pd.DataFrame:
    """Those units by `item`, with all that a formula can know of them."""
    units, known = tested_units(sample).set_index("item"), _covariates(logits, model)
    return units.join(known[known.columns.difference(units.columns)])


def with_behaviour(
    analysis: Analysis, results: list[Behaviour], logits: Logits, settings: StudySettings
) -> Analysis:
    """The analysis with the results' tables, and a verdict on recognition and on occlusion."""
    covariates = cache(partial(_covariates, logits))
    tables = behaviour_tables(results, covariates)
    judged = [
        _judged(rows, covariates(rows["model"].iloc[0]), logits, settings)
        for result in results
        for rows in _outcomes(result)
        if (rows["control"] == NONE).any() and not logits.wording.is_one_phrase
    ]
    for name, parts in zip(("verdicts", "checks"), zip(*judged, strict=True), strict=False):
        tables[f"behaviour_{name}"] = pd.concat(parts, ignore_index=True)
    ledgers = [*analysis.ledgers, *(ledger for result in results for ledger in result.ledgers)]
    return replace(analysis, tables=analysis.tables | tables, ledgers=ledgers)


def _covariates(logits: Logits, model: str) -> pd.DataFrame:
    samples = logits.sample, *logits.sample.placebos.values()
    return pd.concat([logits.tests(sample, _counter(logits, model)) for sample in samples])


def _counter(logits: Logits, model: str) -> str:
    """A model that the study has not probed takes the counts of the first that it has."""
    return model if model in logits.counts else next(iter(logits.counts))


def _outcomes(result: Behaviour) -> Iterator[pd.DataFrame]:
    """`reliance` is the log-probability that occlusion takes away beyond what its baseline does."""
    rows = result.rows
    if result.name == "recognition":
        yield rows.assign(measure="missed", at=NONE, outcome=1 - rows["heard"].astype(float))
    elif result.name == "interventions" and rows["edit"].iloc[0] == "occlude":
        rows = less_baseline(rows).rename(columns={"edited_duration": "duration"})
        yield rows.assign(measure="reliance", outcome=-rows["effect"])


def _judged(
    rows: pd.DataFrame, units: pd.DataFrame, logits: Logits, settings: StudySettings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = rows.join(units[units.columns.difference(rows.columns)], on="item")
    keys = keys_of(rows)
    [key] = [key for key in keys if key.is_main]
    measured = {other: _measurement(other.rows_of(rows).dropna(subset="outcome")) for other in keys}
    main, counter = measured.pop(key), _counter(logits, key.model)
    second = logits.second_counts.get(counter)
    case = Case(
        replace(main, flaw="synthetic speech is no evidence")
        if settings.corpus == SAMPLE
        else main,
        placebos={other.variant: placebo for other, placebo in measured.items()},
        formulas=dict(_refits(main.items, key.seed)),
        second_counts=predictors_by_phrase(second.table) if second else None,
        seed=key.seed,
        wording=logits.wording,
    )
    verdicts, checks = judge(case)
    about = {"outcome": rows["measure"].iloc[0], "at": rows["at"].iloc[0]}
    verdicts = verdicts.assign(**about, counts=logits.counts[counter].description)
    return key.label(verdicts), key.label(checks.assign(**about))


def _measurement(items: pd.DataFrame) -> Measurement:
    misses, flaw = int(items["outcome"].sum()), None
    if "heard" in items and min(misses, len(items) - misses) < FEWEST_MISSES:
        flaw = (
            f"{misses:,} of {len(items):,} units were missed, and a verdict needs {FEWEST_MISSES}"
            " missed and as many heard"
        )
    return Measurement(items, flaw=flaw)


def _refits(items: pd.DataFrame, seed: int) -> Iterator[tuple[str, Refit | UnusableError]]:
    if "duration" in items:
        try:
            design = build_design(parse_formula(_WITH_DURATION), with_counts(items), "gaussian")
            posterior = fit_mixed_model(design, seed).summary()
        except UnusableError as error:
            yield _WITH_DURATION, error
        else:
            yield _WITH_DURATION, Refit(design, posterior.set_index("term"))
