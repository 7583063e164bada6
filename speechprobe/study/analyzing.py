"""Joining logits to counts and covariates, and fitting every key."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pandas as pd

from corpora.errors import InputError, UnusableError
from corpora.ledger import Ledger
from corpora.records import Drop
from speechprobe.backend.analysis import Depth, Plan, Tables, last_layer
from speechprobe.backend.comparisons import agreement
from speechprobe.backend.keys import NONE, Key
from speechprobe.backend.logit_tables import LogitsFile, read_logits
from speechprobe.backend.predictors import PREDICTORS, add_predictors
from speechprobe.backend.sweeps import TokensSeen, is_earlier_checkpoint
from speechprobe.stats.formula import DURATION_FORMULA, PAPER_FORMULA, parse_formula
from speechprobe.stats.permutation import permute_counts
from speechprobe.study.aligning import Study
from speechprobe.study.counting import CountSource, load_counts, source_for
from speechprobe.study.covariates import covariates
from speechprobe.study.fitting import Fitter
from speechprobe.study.outputs import write_ledgers
from speechprobe.study.progress import tracked
from speechprobe.study.results import Result, items_of
from speechprobe.study.run import Run


@dataclass(frozen=True)
class Analysis:
    tables: Tables
    results: list[Result] = field(default_factory=list)
    count_sources: dict[str, list[str]] = field(default_factory=dict)  # description: models


def tokens_seen(results: list[Result]) -> TokensSeen:
    return {
        r.key[:2]: r.facts["tokens_seen"] for r in results if r.facts["tokens_seen"] is not None
    }


def analyze_results(
    run: Run, study: Study, results: list[Result], last_layer_only: bool = False
) -> Analysis:
    known, tokens = covariates(study), tokens_seen(results)
    fitter, ledgers = Fitter(run, last_layer_only), list(study.ledgers)
    count_sources: dict[str, list[str]] = defaultdict(list)
    twins: dict[tuple[str, ...], list[pd.DataFrame]] = defaultdict(list)
    has_twins = {result.key[:4] for result in results if result.key.control == "untrained"}
    trained, last_layers = {}, {}

    @cache
    def counts(source: str) -> CountSource:
        return load_counts(run, source, set(known["phrase"]))

    with LogitsFile(run.folder.path / "logits.parquet") as logits_file:
        for result in tracked(results, "Fitting", len(results)):
            # The acoustic control takes the counts of the first model, which is a speech model.
            owner = results[0] if result.key.control == "acoustic" else result
            source = counts(source_for(run, owner, study.corpus_words))
            count_sources[source.description].append(owner.key.model)
            items, counted = _with_counts(known.drop(list(result.dropped), errors="ignore"), source)
            is_earlier = is_earlier_checkpoint(result.key[:2], tokens)
            _add_probes(fitter, result)
            for key, logits in _with_permuted(run, result, items):
                logits_file.write(key, logits)
                tables = fitter.fit(key, logits, _plan(run, result, key, is_earlier))
                if key.control == "untrained":
                    twins[key[:4]].append(logits[["item", "layer", "logit"]])
                elif key.is_main and not is_earlier:
                    ledgers += _ledgers_of(result, study, counted, tables)
                    last = last_layer(logits)
                    last_layers[key] = last.set_index("item")["logit"]
                    fitter.add("views", key, last[["item", "logit"]])
                    if key[:4] in has_twins:
                        trained[key] = logits[["item", "layer", "logit", "phrase", *PREDICTORS]]

    for key, logits in trained.items():
        fitter.subtract(key, logits, twins[key[:4]])
    funnel = write_ledgers(run.folder, ledgers)
    tables = fitter.finish(tokens, funnel=funnel, agreement=agreement(last_layers, known["phrase"]))
    return Analysis(tables, results, count_sources)


def _with_counts(items: pd.DataFrame, source: CountSource) -> tuple[pd.DataFrame, Ledger]:
    """The test items whose predictors are finite."""
    joined = items.merge(source.table, "left", "phrase").set_axis(items.index)
    usable, ledger = add_predictors(joined.assign(logit=0.0, layer=0), items.index.to_series())
    return usable.drop(columns=["logit", "layer"]), ledger


def _add_probes(fitter: Fitter, result: Result) -> None:
    reading = {name: result.facts[name] for name in ("dtype", "window", "decoder_input")}
    for (control, seed), rows in pd.DataFrame(result.probes).groupby(
        ["control", "seed"], sort=False
    ):
        key = result.key._replace(control=str(control), seed=int(str(seed)))
        fitter.add("probes", key, rows.drop(columns=["control", "seed"]).assign(**reading))


def _with_permuted(
    run: Run, result: Result, items: pd.DataFrame
) -> Iterator[tuple[Key, pd.DataFrame]]:
    for key, logits in result.logits(run.folder.store):
        rows = (
            logits.astype({"item": pd.StringDtype()})
            .join(items, on="item", how="inner")
            .reset_index(drop=True)
        )
        yield key, rows
        if key.is_main and result.facts["permuted"]:
            yield key._replace(control="permuted"), permute_counts(rows, run.settings.seed)


def _plan(run: Run, result: Result, key: Key, is_earlier: bool) -> Plan:
    seed = run.settings.seed
    if key.control != NONE or is_earlier:
        return Plan(depth="every layer", seed=seed)
    formulas = [
        PAPER_FORMULA,
        *([DURATION_FORMULA] if run.corpus.is_speech else []),
        *run.settings.formula,
    ]
    depth: Depth = "with smooths" if key.is_main else "last layer"
    return Plan(_distinct(formulas), depth, result.facts["permuted"], seed)


def _distinct(formulas: list[str]) -> tuple[str, ...]:
    """The first spelling of each, whatever the spacing."""
    distinct: dict[str, str] = {}
    for formula in formulas:
        distinct.setdefault("".join(formula.split()), formula)
    return tuple(distinct.values())


def _ledgers_of(result: Result, study: Study, counted: Ledger, tables: Tables) -> list[Ledger]:
    key = result.key
    name = " ".join([Path(key.model).name, key.component, key.experiment])
    extracted = Ledger(
        f"extract: {name}", "items", len(items_of(study, key.experiment)) - len(result.dropped)
    )
    for id, reason in result.dropped.items():
        extracted.drop(Drop(id, reason))
    analysed = Ledger(
        f"analyze: {name}", "test items", counted.kept, counted.listed, Counter(counted.reasons)
    )
    return [extracted, analysed, *_incomplete(tables, name, counted.kept)]


def _incomplete(tables: Tables, name: str, entered: int) -> Iterator[Ledger]:
    if "incomplete" in tables:
        for formula, rows in tables["incomplete"].groupby("formula"):
            ledger = Ledger(f"{formula}: {name}", "test items", entered - len(rows))
            ledger.drop_all(rows["item"], "a covariate of the formula is missing")
            yield ledger


def analyze_table(run: Run) -> Analysis:
    """The same statistics on anyone's table of logits."""
    settings, path = run.settings, Path(str(run.settings.logits))
    formulas = _distinct([PAPER_FORMULA, *settings.formula])
    tables = read_logits(path, [column for formula in formulas for column in _columns(formula)])
    fitter, ledgers = Fitter(run), []
    usable = {}
    for key, rows in tables.items():
        lines = "line " + pd.Series(rows.index, rows.index).astype(pd.StringDtype())
        usable[key], ledger = add_predictors(rows, lines)
        ledger.step = " ".join(["analyze:", *(str(part) for part in key if part != NONE)])
        ledger.unit = "rows"
        ledgers.append(ledger)
    if all(rows.empty for rows in usable.values()):
        raise InputError(f"No row of {path} can be used ({ledgers[0].summary()}).")
    for key, rows in tracked(usable.items(), "Fitting", len(usable)):
        permute = key.is_main and "permuted" in settings.controls
        found = fitter.fit(key, rows, Plan(formulas, "with smooths", permute, settings.seed))
        ledgers += _incomplete(found, key.model, len(last_layer(rows)))
        twins = [
            own
            for other, own in usable.items()
            if other.control == "untrained" and other.shares_model_with(key)
        ]
        if key.is_main and twins and "item" in rows and rows["item"].notna().all():
            fitter.subtract(key, rows, twins)
    return Analysis(fitter.finish({}, funnel=write_ledgers(run.folder, ledgers)))


def _columns(formula: str) -> list[str]:
    try:
        return parse_formula(formula).columns
    except UnusableError:
        return []  # fitting it records the cause
