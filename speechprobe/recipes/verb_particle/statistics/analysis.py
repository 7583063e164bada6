"""Fitting every key of a study or of a table, and judging each model's own."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from corpora.errors import InputError
from corpora.ledger import Ledger
from corpora.opening import SAMPLE
from corpora.records import Drop
from corpora.units.patterns import Pattern, is_word
from speechprobe.engine.progress import tracked
from speechprobe.keys import NONE, Key
from speechprobe.recipes.verb_particle.construction import wording_of
from speechprobe.recipes.verb_particle.counts import Counts, flaw_in
from speechprobe.recipes.verb_particle.items.table import lemmas_of, of_experiment
from speechprobe.recipes.verb_particle.results import Result
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.recipes.verb_particle.statistics.comparisons import agreement
from speechprobe.recipes.verb_particle.statistics.elsewhere import (
    ONE_PHRASE,
    compare_with_elsewhere,
    is_in_phrase,
)
from speechprobe.recipes.verb_particle.statistics.fits import (
    Collector,
    Depth,
    Plan,
    Tables,
    last_layer,
)
from speechprobe.recipes.verb_particle.statistics.fitter import Draws, Fitter
from speechprobe.recipes.verb_particle.statistics.formulas import (
    DURATION_FORMULA,
    MIN_PHRASES,
    ONE_OPENING_FORMULA,
    PAPER_FORMULA,
    WORD_FORMULA,
    distinct,
)
from speechprobe.recipes.verb_particle.statistics.joining import Logits
from speechprobe.recipes.verb_particle.statistics.judging import Claim, LastLayers, flaw_of
from speechprobe.recipes.verb_particle.statistics.predictors import (
    PREDICTORS,
    add_predictors,
    predictors_by_phrase,
    with_counts,
)
from speechprobe.recipes.verb_particle.statistics.sweeps import is_earlier_checkpoint

_FOR_TWINS = ["layer", "logit", "phrase", "lemma", *PREDICTORS]


@dataclass(frozen=True)
class Analysis:
    """`ledgers` account for the steps from the items on."""

    tables: Tables
    ledgers: list[Ledger]
    draws: list[Draws]


def analyze_results(logits: Logits, settings: StudySettings, fitter: Fitter) -> Analysis:
    if settings.construction.is_one_phrase:
        return _analyze_one_phrase(logits, fitter)
    tokens, ledgers, claims, scored = logits.tokens_seen, [], [], LastLayers(logits.wording)
    with_twins = {r.key.condition for r in logits.results if r.key.control == "untrained"}
    twins, trained, last_layers = defaultdict(list), {}, {}
    fitter.fit_ahead(_wanted_fits(logits, settings))
    for result in logits.results:
        is_earlier = is_earlier_checkpoint(result.key.checkpoint, tokens)
        if not result.probes:
            scored.add(result.key, None, "it has too few items to probe")
            continue
        _add_probes(fitter, result)
        if not is_earlier:
            scored.replicates[result.key] = result.replicates()
        for key, every_row in logits.rows(result):
            rows, plan = with_counts(every_row), _plan(result, key, logits, settings, is_earlier)
            tables = {} if _is_too_small(key, rows) else fitter.fit(key, rows, plan)
            if is_earlier:
                continue
            last_rows = logits.with_unscored(result, every_row) if key.is_main else every_row
            scored.add(key, last_rows, _flaw(result, key, logits, settings))
            if key.control == "untrained":
                twins[key.condition].append(every_row[_FOR_TWINS])
            elif key.control == "placebo":
                ledgers += [one for one in _ledgers_of(result, logits, tables) if one.reasons]
            elif key.is_main:
                ledgers += _ledgers_of(result, logits, tables)
                counts, second = logits.counts[key.model], logits.second_counts.get(key.model)
                claims.append(_claim(key, plan, tables, counts.description, second))
                last = last_layer(rows)
                last_layers[key] = last.set_index("item")["logit"]
                fitter.add("views", key, last[["item", "logit"]])
                if key.condition in with_twins:
                    trained[key] = every_row[_FOR_TWINS]
    for key, rows in trained.items():
        fitter.subtract(key, rows, twins[key.condition])
    _add_verdicts(fitter, claims, scored)
    compared = agreement(last_layers, logits.sample.items.set_index("item")["phrase"])
    return Analysis(fitter.tables(tokens) | {"agreement": compared}, ledgers, fitter.draws)


def _wanted_fits(
    logits: Logits, settings: StudySettings
) -> Iterator[tuple[Key, pd.DataFrame, Plan]]:
    for result in tracked(logits.results, "Fitting", len(logits.results)):
        is_earlier = is_earlier_checkpoint(result.key.checkpoint, logits.tokens_seen)
        for key, every_row in logits.rows(result) if result.probes else ():
            if not _is_too_small(key, rows := with_counts(every_row)):
                yield key, rows, _plan(result, key, logits, settings, is_earlier)


def _is_too_small(key: Key, rows: pd.DataFrame) -> bool:
    """The verdict itself says when a placebo has too few phrases."""
    return key.control == "placebo" and rows["phrase"].nunique() < MIN_PHRASES


def _analyze_one_phrase(logits: Logits, fitter: Fitter) -> Analysis:
    ledgers, claims, scored = [], [], LastLayers(logits.wording)
    for result in logits.results:
        _add_probes(fitter, result)
        for key, rows in logits.rows(result):
            found = Collector()
            with found.attempt("the comparison with the word elsewhere"):
                found.add("elsewhere", compare_with_elsewhere(rows))
            for name, table in found.tables().items():
                fitter.add(name, key, table)
            if key.is_main:
                ledgers += _ledgers_of(result, logits, {})
                scored.add(key, rows[is_in_phrase(rows)], ONE_PHRASE)
                claims.append(Claim(key, Plan(), {}, logits.counts[key.model].description))
    _add_verdicts(fitter, claims, scored)
    return Analysis(fitter.tables({}), ledgers, [])


def analyze_table(
    tables: Mapping[Key, pd.DataFrame],
    settings: StudySettings,
    fitter: Fitter,
    second_counts: Counts | None = None,
) -> Analysis:
    """The same statistics on anyone's logits, whose rows are indexed by their line."""
    formulas, ledgers, usable = distinct([PAPER_FORMULA, *settings.formula]), [], {}
    claims, scored = [], LastLayers(wording := wording_of(settings.construction))
    for key, rows in tables.items():
        lines = "line " + pd.Series(rows.index, rows.index).astype(pd.StringDtype())
        rows = rows.assign(lemma=_lemmas(rows, settings.construction))
        usable[key], ledger = add_predictors(rows, lines, wording.lead)
        step = " ".join(["analyze:", *(str(part) for part in key if part != NONE)])
        ledgers.append(replace(ledger, step=step, unit="rows"))
        is_scored = np.isfinite(rows["logit"]) & rows["phrase"].notna()
        if len(usable[key]):  # a later layer that has no counts at all is not the last one fitted
            is_scored &= rows["layer"] <= usable[key]["layer"].max()
        scored.add(key, rows[is_scored].assign(**{p: usable[key][p] for p in PREDICTORS}))
    if all(rows.empty for rows in usable.values()):
        raise InputError(f"No row of {settings.logits} can be used ({ledgers[0].summary()}).")
    plain = Plan(formulas, "with smooths", False, settings.seed, settings.prior, settings.family)
    permutes = "permuted" in settings.controls
    plans = {key: replace(plain, permute=key.is_main and permutes) for key in usable}
    fitter.fit_ahead(
        (key, usable[key], plans[key]) for key in tracked(usable, "Fitting", len(usable))
    )
    for key, rows in usable.items():
        plan = plans[key]
        found = fitter.fit(key, rows, plan)
        ledgers += _incomplete(found, key.model, len(last_layer(rows)))
        if key.is_main or not any(other.is_main for other in usable):
            claims.append(_claim(key, plan, found, "the table itself", second_counts))
        twins = [
            logits[_FOR_TWINS]
            for other, logits in usable.items()
            if other.control == "untrained" and other.condition == key.condition
        ]
        if key.is_main and twins:
            fitter.subtract(key, rows[_FOR_TWINS], twins)
    _add_verdicts(fitter, claims, scored)
    return Analysis(fitter.tables({}), ledgers, fitter.draws)


def _lemmas(rows: pd.DataFrame, pattern: Pattern) -> pd.Series:
    """One for each phrase: the commonest that the table gives it, or else its verb's."""
    derived = lemmas_of(rows["phrase"], pattern)
    if "lemma" not in rows:
        return derived
    given = rows[["phrase", "lemma"]].dropna().astype("str")
    given["lemma"] = given["lemma"].str.strip().str.lower()
    commonest = given.value_counts().reset_index().drop_duplicates("phrase").set_index("phrase")
    return rows["phrase"].astype("str").map(commonest["lemma"]).astype("str").fillna(derived)


def _claim(key: Key, plan: Plan, fits: Tables, source: str, second: Counts | None) -> Claim:
    if second is None:
        return Claim(key, plan, fits, source)
    return Claim(key, plan, fits, source, predictors_by_phrase(second.table), second.description)


def _add_verdicts(fitter: Fitter, claims: list[Claim], scored: LastLayers) -> None:
    for claim in claims:
        with threadpool_limits(1):  # the same on any number of cores
            judged = scored.judge(claim)
        for name, table in judged.items():
            fitter.add(name, claim.key, table)


def _flaw(result: Result, key: Key, logits: Logits, settings: StudySettings) -> str | None:
    if key.is_main and settings.corpus == SAMPLE:
        return "synthetic speech is no evidence"
    if key.is_main and (
        flaw := flaw_in(logits.counts[key.model], logits.sample.corpus_words, settings)
    ):
        return flaw
    probes = [p for p in result.probes if (p["control"], p["seed"]) == (key.control, key.seed)]
    return flaw_of(probes[-1], bool(settings.construction.word)) if probes else None


def _add_probes(fitter: Fitter, result: Result) -> None:
    reading = {name: getattr(result.method, name) for name in ("dtype", "window", "decoder_input")}
    for (control, seed), rows in pd.DataFrame(result.probes).groupby(
        ["control", "seed"], sort=False
    ):
        key = result.key._replace(control=str(control), seed=int(str(seed)))
        fitter.add("probes", key, rows.drop(columns=["control", "seed"]).assign(**reading))
    if result.window_agreement and result.key.control != "placebo":
        fitter.add("window_agreement", result.key, pd.DataFrame(result.window_agreement))


def _plan(
    result: Result, key: Key, logits: Logits, settings: StudySettings, is_earlier: bool
) -> Plan:
    plan = Plan(depth="every layer", seed=result.method.study_seed, prior=settings.prior)
    if key.control != NONE or is_earlier:
        return plan
    formulas = [PAPER_FORMULA, *[DURATION_FORMULA] * logits.sample.is_speech, *settings.formula]
    if not (pattern := settings.construction).word:
        formulas.append(
            ONE_OPENING_FORMULA if all(map(is_word, pattern.parts.before)) else WORD_FORMULA
        )
    depth: Depth = "with smooths" if key.is_main else "last layer"
    permute = "permuted" in result.method.controls
    return replace(
        plan, formulas=distinct(formulas), depth=depth, permute=permute, family=settings.family
    )


def _ledgers_of(result: Result, logits: Logits, tables: Tables) -> list[Ledger]:
    key = result.key
    name = " ".join([Path(key.model).name, key.component, key.experiment])
    name += f", placebo {key.variant}" if key.control == "placebo" else ""
    entered = int(of_experiment(logits.sample.behind(key).items, key.experiment).sum())
    extracted = Ledger(f"extract: {name}", "items", entered - len(result.dropped))
    for id, reason in result.dropped.items():
        extracted.drop(Drop(id, reason))
    analysed = replace(logits.counted(result)[1], step=f"analyze: {name}", unit="test items")
    return [extracted, analysed, *_incomplete(tables, name, analysed.kept)]


def _incomplete(tables: Tables, name: str, entered: int) -> Iterator[Ledger]:
    if "incomplete" in tables:
        for formula, rows in tables["incomplete"].groupby("formula"):
            ledger = Ledger(f"{formula}: {name}", "test items", entered - len(rows))
            for reason, items in rows.groupby("reason")["item"]:
                ledger.drop_all(items, str(reason))
            yield ledger
