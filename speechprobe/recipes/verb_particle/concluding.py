"""The end of a study's command: its statistics, and then saving its tables and report."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from corpora.errors import InputError
from corpora.io.files import digest
from corpora.parallel import Cores
from speechprobe.analyses.behaviour.tables import Covariates
from speechprobe.recipes.verb_particle.applying import in_study
from speechprobe.recipes.verb_particle.construction import wording_of
from speechprobe.recipes.verb_particle.counts import second_source
from speechprobe.recipes.verb_particle.folder.excerpts import cut_clips
from speechprobe.recipes.verb_particle.folder.opening import Study
from speechprobe.recipes.verb_particle.folder.profile import (
    Profile,
    forget_profile,
    kept_profile,
    wants_profile,
)
from speechprobe.recipes.verb_particle.folder.tables import write_analysis, write_items
from speechprobe.recipes.verb_particle.items.aligning import Sample
from speechprobe.recipes.verb_particle.items.drawing import tested_phrases
from speechprobe.recipes.verb_particle.preparing import counts_loader
from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.recipes.verb_particle.report.gathering import gather_evidence
from speechprobe.recipes.verb_particle.results import KeptSample
from speechprobe.recipes.verb_particle.statistics.analysis import (
    Analysis,
    analyze_results,
    analyze_table,
)
from speechprobe.recipes.verb_particle.statistics.behaviour import (
    counted_units,
    tested_units,
    with_behaviour,
)
from speechprobe.recipes.verb_particle.statistics.fitter import Fitter
from speechprobe.recipes.verb_particle.statistics.joining import Logits
from speechprobe.recipes.verb_particle.statistics.logit_tables import kept_logits
from speechprobe.runs.behaviour import (
    Behaviour,
    behaviour_slots,
    keep_behaviour,
    kept_behaviour,
    units_digest,
)
from speechprobe.runs.folder import RunFolder
from speechprobe.runs.outputs import Outputs, funnel_of, write_ledgers
from speechprobe.runs.scored import scores_digest
from speechprobe.runs.times import write_times

Step = Literal["align", "probe", "analyze", "report", "run"]

# Another recipe's work on the test items, which it gets with the counts of any model that it names.
Asking = Callable[[RunFolder, Covariates], Sequence[Behaviour]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """`failure` is a setting that could not be honoured, though the other results came."""

    folder: Path
    summary: str
    evidence: Evidence | None = None
    report: Path | None = None
    failure: str | None = None


def conclude_aligning(study: Study, sample: KeptSample, heard: Sample | None) -> Outcome:
    _publish_items(study, sample, heard)
    return Outcome(study.folder.path, _summary(sample))


def conclude(
    step: Step,
    study: Study,
    sample: KeptSample,
    heard: Sample | None,
    cores: Cores,
    ask: Asking | None = None,
) -> Outcome:
    settings, folder = study.settings, study.folder
    study.hide_what_is_not_stated()
    study.note_chosen_counts()
    results, outdated = study.results(sample)
    models = dict.fromkeys(result.key.model for result in results.values() if result.key.is_main)
    counts, second = study.notes.counts_for(
        models, sample, settings, folder.kept, counts_loader(study), renew=bool(heard)
    )
    phrases = sample.items["phrase"]
    if settings.counts and not any(phrases.isin(c.table["phrase"]).any() for c in counts.values()):
        raise InputError(
            f"{settings.counts} has none of the study's phrases. Choose other --counts."
        )
    logits = Logits(
        sample, list(results.values()), counts, second, wording_of(settings.construction)
    )
    fitter = Fitter(folder.store, step == "probe", settings.save_draws, cores)
    if ask and heard:
        for result in ask(folder, partial(counted_units, heard, logits)):
            keep_behaviour(folder.kept, result, units_digest(tested_units(heard)), study.inputs())
    analysis = analyze_results(logits, settings, fitter)
    analysis = with_behaviour(analysis, kept_behaviour(folder.kept), logits, settings)
    if not wants_profile(settings):
        forget_profile(folder.kept)
    profile = kept_profile(folder.kept) or Profile()
    ledgers = [*analysis.ledgers, *profile.ledgers]
    analysis = replace(analysis, tables=analysis.tables | profile.tables, ledgers=ledgers)

    failure = study.forget_unfitted_formulas(analysis.tables)
    _publish_items(study, sample, heard, analysis)
    tables = analysis.tables | {"funnel": funnel_of([*sample.ledgers, *analysis.ledgers])}
    commit = study.notes.corpus_commits.get(str(settings.corpus))
    evidence = gather_evidence(settings, tables, logits, outdated, commit, profile)
    write_analysis(analysis, logits, Outputs(folder.path))
    in_study.publish(study, results)
    Outputs(folder.path).renew("responses", scores_digest(folder.path))
    if heard and sample.is_speech:
        items = heard.items.assign(signature=sample.items["signature"])
        clips = cut_clips(items, set(evidence.typical_items().values()), folder.path)
        Outputs(folder.path).add("tables", clips)
    return Outcome(
        folder.path,
        _summary(sample),
        evidence,
        _report(step, evidence, folder, cores),
        failure,
    )


def conclude_from_table(step: Step, study: Study, cores: Cores) -> Outcome:
    settings, folder = study.settings, study.folder
    fitter = Fitter(folder.store, keep_draws=settings.save_draws, cores=cores)
    path = Path(str(settings.logits))
    logits = kept_logits(path, settings.formula, folder.kept, settings.chosen_columns)
    second = None
    if source := second_source(settings, None):
        phrases = frozenset(p for rows in logits.values() for p in rows["phrase"].dropna().unique())
        second = study.notes.kept_or_loaded(
            "second", source, phrases, settings, folder.kept, counts_loader(study)
        )
    analysis = analyze_table(logits, settings, fitter, second)
    failure = study.forget_unfitted_formulas(analysis.tables)
    outputs = Outputs(folder.path)
    outputs.renew("tables", digest(folder.kept.slots))
    study.save()
    write_ledgers(folder.path, analysis.ledgers)
    write_analysis(analysis, None, outputs)
    evidence = gather_evidence(
        settings, analysis.tables | {"funnel": funnel_of(analysis.ledgers)}, None
    )
    return Outcome(folder.path, "", evidence, _report(step, evidence, folder, cores), failure)


def _publish_items(
    study: Study, sample: KeptSample, heard: Sample | None, analysis: Analysis | None = None
) -> None:
    """Save the run. Tables that were made from other results are withdrawn first."""
    folder = study.folder
    results, outdated = study.results(sample)
    if Outputs(folder.path).renew(
        "tables", digest(sorted([*results, *behaviour_slots(folder.kept)]))
    ):
        folder.kept.slots.pop("later drops", None)
        if outdated and not analysis:
            log.warning("The items have changed, so earlier results are withdrawn.")
    if analysis:
        folder.kept.put_ledgers("later drops", analysis.ledgers)
    study.save(is_measured=bool(heard))
    write_items(sample, folder.path)
    later = [*folder.kept.get_ledgers("later drops"), *folder.kept.get_ledgers(in_study.DROPS)]
    write_ledgers(folder.path, [*sample.ledgers, *later])
    if heard and heard.aligned:
        write_times(folder.path, heard.aligned, study.settings.aligner)


def _report(step: Step, evidence: Evidence, folder: RunFolder, cores: Cores) -> Path | None:
    if step not in ("report", "run"):
        return None
    # Plotting takes a second to import, which the other steps need not pay.
    from speechprobe.recipes.verb_particle.report.writing import write_report

    written = write_report(evidence, folder.path, folder.store, cores)
    Outputs(folder.path).add("report", written)
    return written[0]


def _summary(sample: KeptSample) -> str:
    sizes = sample.items["split"].value_counts()
    train, validation, test = (sizes.get(split, 0) for split in ("train", "validation", "test"))
    aligned = [f"Aligned {one.kept:,} segments. " for one in sample.ledgers if one.step == "align"]
    probed = f"{train:,} training, {validation:,} validation"
    others = f"{train:,} reference" if "word_freq" in sample.items else probed
    phrases = tested_phrases(sample.items)
    return (
        f"{''.join(aligned)}Items: {others} and {test:,} test, in {phrases:,}"
        f" phrase{'s' * (phrases != 1)}."
    )
