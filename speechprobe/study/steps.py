"""The steps in order. Asking for one runs whatever is missing before it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from corpora.errors import InputError
from corpora.items import Item, choose_items, phrases_of
from speechprobe.backend.report.evidence import Evidence
from speechprobe.study import outputs
from speechprobe.study.aligning import Study, align_items
from speechprobe.study.analyzing import analyze_results, analyze_table
from speechprobe.study.counting import check_counts
from speechprobe.study.folder import choose_folder
from speechprobe.study.machine.loading import resolve_device
from speechprobe.study.machine.sharding import Shard, refuse_gaps
from speechprobe.study.machine.workers import Workers
from speechprobe.study.passes import extract_pass, plan_passes
from speechprobe.study.probing import probe_models
from speechprobe.study.publishing import withdraw_results
from speechprobe.study.reporting import SYNTHETIC, gather_evidence, write_report
from speechprobe.study.results import current_results, stored_results
from speechprobe.study.run import Run
from speechprobe.study.selecting import Selection, select_items, shortfall

Step = Literal["align", "probe", "analyze", "report", "run"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    folder: Path
    summary: str
    evidence: Evidence | None = None
    report: Path | None = None


def perform(step: Step, given: Mapping[str, Any]) -> Outcome:
    """`given` holds the settings that the user named; the run folder remembers the rest."""
    if given.get("shard"):
        return _perform_shard(step, given)
    folder = choose_folder(given)
    with folder.locked():
        run = announce(Run(folder, folder.settle(given)))
        if run.settings.logits and step not in ("align", "probe"):
            analysis = analyze_table(run)
            folder.save(run.settings)
            return _conclude(step, run, None, gather_evidence(run, None, analysis, []))

        refuse_gaps(folder.store)
        if step in ("analyze", "report"):
            run.probed = [result.key for result in stored_results(folder.store).values()]
        selection = _prepare(run, probes=step != "align")
        with Workers(run.settings) as workers:
            study = _align(run, selection, workers)
            if step != "align":
                _require_enough(run, study.items)
                probe_models(run, study, workers)
        results, outdated = current_results(folder.store, study, run.settings.seed)
        if not results:
            if outdated:
                log.warning("The items have changed, so earlier results are withdrawn.")
            withdraw_results(folder.path)
            return Outcome(folder.path, _summary(study))
        analysis = analyze_results(run, study, results, last_layer_only=step in ("align", "probe"))
        if step == "align":
            return Outcome(folder.path, _summary(study))
        return _conclude(step, run, study, gather_evidence(run, study, analysis, outdated))


def announce(run: Run) -> Run:
    source = "the built-in sample" if run.is_sample else run.settings.corpus or run.settings.logits
    log.info(
        "Run: %s\n%s: %s", run.folder.path, "Logits" if run.settings.logits else "Corpus", source
    )
    if run.is_sample:
        log.warning(SYNTHETIC)
    for cause in run.check_formulas():
        log.warning(cause)
    return run


def _prepare(run: Run, probes: bool) -> Selection:
    """Check every setting, remember them only then, and draw the sample."""
    settings = run.settings
    if run.corpus.is_speech:
        _ = run.imported_times
    if probes or settings.model:
        list(plan_passes(run))
    if settings.device not in ("auto", "cpu") and not settings.uses_cluster:
        resolve_device(settings.device)
    check_counts(run)
    has_subwords = any(
        result.key.experiment == "subword" for result in stored_results(run.folder.store).values()
    )
    selection = select_items(run, has_subwords)
    if probes:
        _require_enough(run, choose_items(selection.quotas, {}))
        check_counts(run, selection.corpus_words)
    run.folder.save(settings)
    return selection


def _require_enough(run: Run, items: list[Item]) -> None:
    if problem := shortfall(run, items):
        raise InputError(problem)


def _align(run: Run, selection: Selection, workers: Workers) -> Study:
    study = align_items(run, selection, workers)
    run.folder.save(run.settings)
    if outputs.write_items(run.folder, study):
        withdraw_results(run.folder.path)
    outputs.write_ledgers(run.folder, study.ledgers)
    if run.corpus.is_speech:
        outputs.write_words(run.folder, study)
        outputs.export_textgrids(run.folder, study, run.settings.aligner)
    return study


def _conclude(step: Step, run: Run, study: Study | None, evidence: Evidence) -> Outcome:
    report = write_report(run, study, evidence) if step in ("report", "run") else None
    return Outcome(run.folder.path, _summary(study) if study else "", evidence, report)


def _summary(study: Study) -> str:
    splits = [
        sum(item.split == split for item in study.items)
        for split in ("train", "validation", "test")
    ]
    phrases = len(phrases_of(study.items))
    aligned = f"Aligned {len(study.timings):,} segments. " if study.timings else ""
    return aligned + "Items: {:,} training, {:,} validation and {:,} test, in {:,} phrases.".format(
        *splits, phrases
    )


def _perform_shard(step: Step, given: Mapping[str, Any]) -> Outcome:
    """The costly work for one share of the segments. It writes to the store alone."""
    folder, shard = choose_folder(given), Shard.parse(given["shard"])
    name = "align" if step == "align" else "probe"
    with folder.locked(wait=True):  # the first to arrive reads and tags for all
        run = announce(Run(folder, folder.settle(given)))
        selection = _prepare(run, probes=name == "probe")
        shard.mark(folder.store, name, "started")
    with Workers(run.settings) as workers:
        study = align_items(run, selection, workers, shard)
        for own in plan_passes(run) if name == "probe" else ():
            extract_pass(run, study, own, workers)
    shard.mark(folder.store, name, "finished")
    return Outcome(
        folder.path,
        f"Shard {given['shard']} is finished. When all are, run `{step}` without --shard.",
    )
