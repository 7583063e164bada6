"""Joining logits to counts and covariates, and fitting every key."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.ledger import Ledger
from corpora.records import Drop
from speechprobe.engine.progress import tracked
from speechprobe.recipes.verb_particle.counts import Counts
from speechprobe.recipes.verb_particle.items.kinds import of_experiment
from speechprobe.recipes.verb_particle.results import KeptSample, Result
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.recipes.verb_particle.statistics.comparisons import agreement
from speechprobe.recipes.verb_particle.statistics.fits import Depth, Plan, Tables, last_layer
from speechprobe.recipes.verb_particle.statistics.fitter import Draws, Fitter
from speechprobe.recipes.verb_particle.statistics.formulas import (
    DURATION_FORMULA,
    PAPER_FORMULA,
    distinct,
)
from speechprobe.recipes.verb_particle.statistics.predictors import PREDICTORS, add_predictors
from speechprobe.recipes.verb_particle.statistics.sweeps import TokensSeen, is_earlier_checkpoint
from speechprobe.runs.keys import NONE, Key
from speechprobe.stats.permutation import swap_between_groups

_LABELS = ["phrase", "recording", "speaker"]
_COVARIATES = ["phrase", "position", "recording"]
_SPEECH_COVARIATES = [
    *("duration", "speech_rate", "pause_before", "pause_after", "alignment_score", "speaker")
]


@dataclass(frozen=True)
class Analysis:
    """`ledgers` account for the steps from the items on."""

    tables: Tables
    ledgers: list[Ledger]
    draws: list[Draws]


@dataclass(frozen=True)
class Logits:
    """A study's results with all that its statistics join to them. `counts` are by model."""

    sample: KeptSample
    results: Sequence[Result]
    counts: Mapping[str, Counts]

    @property
    def tokens_seen(self) -> TokensSeen:
        seen = {result.key.checkpoint: result.method.tokens_seen for result in self.results}
        return {checkpoint: tokens for checkpoint, tokens in seen.items() if tokens is not None}

    def covariates(self) -> pd.DataFrame:
        """What a formula can know of each test item besides its counts, by the item's id."""
        items = self.sample.items
        names = _COVARIATES + _SPEECH_COVARIATES * self.sample.is_speech
        tests = items[items["split"] == "test"].set_index("item")[names].rename_axis(None)
        return tests.astype({n: pd.StringDtype() if n in _LABELS else float for n in names})

    def counted(self, result: Result) -> tuple[pd.DataFrame, Ledger]:
        """The test items that the result has, and whose predictors are finite."""
        # The acoustic control takes the counts of the first model, which is a speech model.
        owner = self.results[0] if result.key.control == "acoustic" else result
        items = self.covariates().drop(list(result.dropped), errors="ignore")
        joined = items.merge(self.counts[owner.key.model].table, "left", "phrase")
        joined = joined.set_axis(items.index).assign(logit=0.0, layer=0)
        usable, ledger = add_predictors(joined, items.index.to_series())
        return usable.drop(columns=["logit", "layer"]), ledger

    def rows(self, result: Result) -> Iterator[tuple[Key, pd.DataFrame]]:
        """The table of each key in a result, as it is fitted and as logits.parquet shows it."""
        items, _ = self.counted(result)
        for key, logits in result.logits():
            rows = logits.astype({"item": pd.StringDtype()}).join(items, on="item", how="inner")
            yield key, rows.reset_index(drop=True)
            if key.is_main and "permuted" in result.method.controls:
                columns = ["phrase_count", "verb_count", *PREDICTORS]
                swapped = swap_between_groups(rows, "phrase", columns, result.method.study_seed)
                yield key._replace(control="permuted"), swapped.reset_index(drop=True)


def analyze_results(logits: Logits, formulas: Sequence[str], fitter: Fitter) -> Analysis:
    """`formulas` are fitted beside the paper's."""
    tokens, ledgers = logits.tokens_seen, []
    with_twins = {r.key.condition for r in logits.results if r.key.control == "untrained"}
    formulas = [PAPER_FORMULA, *[DURATION_FORMULA] * logits.sample.is_speech, *formulas]
    twins, trained, last_layers = defaultdict(list), {}, {}
    for result in tracked(logits.results, "Fitting", len(logits.results)):
        is_earlier = is_earlier_checkpoint(result.key.checkpoint, tokens)
        _add_probes(fitter, result)
        for key, rows in logits.rows(result):
            tables = fitter.fit(key, rows, _plan(result, key, formulas, is_earlier))
            if key.control == "untrained":
                twins[key.condition].append(rows[["item", "layer", "logit"]])
            elif key.is_main and not is_earlier:
                ledgers += _ledgers_of(result, logits, tables)
                last = last_layer(rows)
                last_layers[key] = last.set_index("item")["logit"]
                fitter.add("views", key, last[["item", "logit"]])
                if key.condition in with_twins:
                    trained[key] = rows[["item", "layer", "logit", "phrase", *PREDICTORS]]
    for key, rows in trained.items():
        fitter.subtract(key, rows, twins[key.condition], key.seed)
    compared = agreement(last_layers, logits.covariates()["phrase"])
    return Analysis(fitter.tables(tokens) | {"agreement": compared}, ledgers, fitter.draws)


def analyze_table(
    tables: Mapping[Key, pd.DataFrame], settings: StudySettings, fitter: Fitter
) -> Analysis:
    """The same statistics on anyone's logits, whose rows are indexed by their line."""
    formulas, ledgers, usable = distinct([PAPER_FORMULA, *settings.formula]), [], {}
    for key, rows in tables.items():
        lines = "line " + pd.Series(rows.index, rows.index).astype(pd.StringDtype())
        usable[key], ledger = add_predictors(rows, lines)
        step = " ".join(["analyze:", *(str(part) for part in key if part != NONE)])
        ledgers.append(replace(ledger, step=step, unit="rows"))
    if all(rows.empty for rows in usable.values()):
        raise InputError(f"No row of {settings.logits} can be used ({ledgers[0].summary()}).")
    for key, rows in tracked(usable.items(), "Fitting", len(usable)):
        permute = key.is_main and "permuted" in settings.controls
        found = fitter.fit(key, rows, Plan(formulas, "with smooths", permute, settings.seed))
        ledgers += _incomplete(found, key.model, len(last_layer(rows)))
        twins = [
            logits
            for other, logits in usable.items()
            if other.control == "untrained" and other.condition == key.condition
        ]
        if key.is_main and twins and "item" in rows and rows["item"].notna().all():
            fitter.subtract(key, rows, twins, settings.seed)
    return Analysis(fitter.tables({}), ledgers, fitter.draws)


def _add_probes(fitter: Fitter, result: Result) -> None:
    reading = {name: getattr(result.method, name) for name in ("dtype", "window", "decoder_input")}
    for (control, seed), rows in pd.DataFrame(result.probes).groupby(
        ["control", "seed"], sort=False
    ):
        key = result.key._replace(control=str(control), seed=int(str(seed)))
        fitter.add("probes", key, rows.drop(columns=["control", "seed"]).assign(**reading))


def _plan(result: Result, key: Key, formulas: Sequence[str], is_earlier: bool) -> Plan:
    method = result.method
    if key.control != NONE or is_earlier:
        return Plan(depth="every layer", seed=method.study_seed)
    depth: Depth = "with smooths" if key.is_main else "last layer"
    return Plan(distinct(formulas), depth, "permuted" in method.controls, method.study_seed)


def _ledgers_of(result: Result, logits: Logits, tables: Tables) -> list[Ledger]:
    key = result.key
    name = " ".join([Path(key.model).name, key.component, key.experiment])
    entered = int(of_experiment(logits.sample.items, key.experiment).sum())
    extracted = Ledger(f"extract: {name}", "items", entered - len(result.dropped))
    for id, reason in result.dropped.items():
        extracted.drop(Drop(id, reason))
    analysed = replace(logits.counted(result)[1], step=f"analyze: {name}", unit="test items")
    return [extracted, analysed, *_incomplete(tables, name, analysed.kept)]


def _incomplete(tables: Tables, name: str, entered: int) -> Iterator[Ledger]:
    if "incomplete" in tables:
        for formula, rows in tables["incomplete"].groupby("formula"):
            ledger = Ledger(f"{formula}: {name}", "test items", entered - len(rows))
            ledger.drop_all(rows["item"], "a covariate of the formula is missing")
            yield ledger
