"""A command's way through the study. Asking for a step runs whatever is missing before it.

Nothing that the folder remembers or shows changes until the steps have succeeded.
"""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal

from corpora.errors import InputError
from corpora.io.files import digest
from corpora.parallel import Cores
from corpora.records import Corpus
from speechprobe.analyses.behaviour.tables import Covariates
from speechprobe.engine.extracting import extract
from speechprobe.engine.running.sharding import Shard, refuse_gaps
from speechprobe.engine.running.workers import Workers
from speechprobe.engine.timing.aligners import AlignerSpec
from speechprobe.models.catalogue import Catalogue, ModelSpec
from speechprobe.recipes.verb_particle import measuring
from speechprobe.recipes.verb_particle.applying import in_study
from speechprobe.recipes.verb_particle.construction import wording_of
from speechprobe.recipes.verb_particle.counts import check_source, load_counts, second_source
from speechprobe.recipes.verb_particle.folder.excerpts import cut_clips
from speechprobe.recipes.verb_particle.folder.notes import Load
from speechprobe.recipes.verb_particle.folder.opening import Study, open_study
from speechprobe.recipes.verb_particle.folder.tables import write_analysis, write_items
from speechprobe.recipes.verb_particle.items.aligning import Sample
from speechprobe.recipes.verb_particle.items.drawing import Draw, tested_phrases
from speechprobe.recipes.verb_particle.items.table import together
from speechprobe.recipes.verb_particle.planning import Models, Pass, find_models, plan_passes
from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.recipes.verb_particle.report.gathering import gather_evidence
from speechprobe.recipes.verb_particle.results import KeptSample, keep_sample, kept_sample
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
    withdraw_behaviour,
)
from speechprobe.runs.folder import RunFolder
from speechprobe.runs.outputs import Outputs, funnel_of, write_ledgers
from speechprobe.runs.scored import scores_digest
from speechprobe.runs.times import write_times
from speechprobe.settings.given import Given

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


@dataclass(frozen=True)
class Prepared:
    """All that is checked and drawn before any audio is heard or any model loaded."""

    corpus: Corpus
    aligner: AlignerSpec | None
    models: Models
    passes: list[Pass]
    drawn: Draw
    stimuli: in_study.Stimuli | None


def perform(step: Step, given: Given) -> Outcome:
    if given.values.get("shard"):
        return _perform_shard(step, given)
    with open_study(given) as study, Cores() as cores:
        if study.settings.logits and step not in ("align", "probe"):
            return _analyze_table(step, study, cores)
        heard, sample = None, kept_sample(study.folder.kept)
        if step not in ("analyze", "report") or not sample or not study.is_probed(sample):
            refuse_gaps(study.folder.store.root)
            heard, sample = _measure(step, study, cores)
        if step == "align":
            _publish_items(study, sample, heard)
            return Outcome(study.folder.path, _summary(sample))
        return _analyze(step, study, sample, heard, cores)


def perform_asking(given: Given, plan: Callable[[Catalogue, list[ModelSpec]], Asking]) -> Outcome:
    """Add behaviour to a study's tables and report. `plan` gets its models, and may refuse."""
    with open_study(given) as study, Cores() as cores:
        catalogue = study.folder.record.models
        ask = plan(catalogue, [*find_models(study.settings, catalogue)])
        refuse_gaps(study.folder.store.root)
        heard, sample = _measure("report", study, cores)
        return _analyze("report", study, sample, heard, cores, ask)


def prepare(study: Study, probes: bool, components: Collection[str] = ()) -> Prepared:
    settings, store, catalogue = study.settings, study.folder.store, study.folder.record.models
    corpus = _open_corpus(study)
    earlier = "subword" in study.experiments_shown(), study.placebos_shown()
    needs_phones = earlier[0] or "subword" in settings.experiment
    aligner = AlignerSpec.chosen(settings, catalogue, needs_phones) if corpus.is_speech else None
    models = find_models(settings, catalogue, corpus.is_speech) if probes or settings.model else {}
    passes = list(plan_passes(models, settings, catalogue, settings.component or [*components]))
    sources = {settings.counts, second_source(settings, None), *(m.counts for m in settings.model)}
    for source in filter(None, sources):
        check_source(source, settings, store)
    stimuli = in_study.read_stimuli(settings, any(model.family.hears for model in models))
    drawn = measuring.draw(corpus, settings, store, *earlier, in_study.marks_of(stimuli))
    study.notes.note_corpus(str(settings.corpus), drawn.segments, study.folder.path)
    study.notes.note_models(models)
    study.note_chosen_counts()
    if probes:
        for model in {model.name for model in models}:
            check_source(
                study.notes.source_of_counts(model, settings, drawn.corpus_words), settings, store
            )
    return Prepared(corpus, aligner, models, passes, drawn, stimuli)


def _open_corpus(study: Study) -> Corpus:
    name, commits = str(study.settings.corpus), study.notes.corpus_commits
    corpus = measuring.open_study_corpus(study.settings, study.folder.store, commits.get(name))
    if corpus.revision:
        commits[name] = corpus.revision
    return corpus


def _measure(step: Step, study: Study, cores: Cores) -> tuple[Sample, KeptSample]:
    """Draw and align the items and, unless that is all that was asked, probe them."""
    settings, folder = study.settings, study.folder
    with Workers(settings, settings.trust_remote_code, cores=cores) as workers:
        # `analyze` and `report` add no component to those that the user chose to probe.
        components = study.components_probed() if step in ("analyze", "report") else ()
        ready = prepare(study, step != "align", components)
        if step != "align" and (
            problem := measuring.problem_with(ready.drawn.first_choices(), ready.drawn, settings)
        ):
            raise InputError(problem)
        heard = measuring.align(
            ready.drawn, ready.corpus, ready.aligner, settings, folder.store, workers
        )
        before, sample = kept_sample(folder.kept), keep_sample(heard, folder.kept, study.inputs())
        if not before or before.digest("subword") != sample.digest("subword"):  # of all the items
            study.notes.probed_with = None
        if behaviour_slots(folder.kept):
            withdraw_behaviour(folder.kept, units_digest(tested_units(heard)), folder.record.models)
        if step == "align":
            return heard, sample
        if problem := measuring.problem_with(heard.items, ready.drawn, settings):
            raise InputError(problem)
        digests = measuring.item_digests(sample, settings)
        slots = measuring.probe(
            ready.passes, heard, digests, settings, folder.kept, folder.store, workers
        )
        every_component = plan_passes(
            ready.models, settings, folder.record.models, study.stated_components()
        )
        study.note_probing(slots, measuring.slots_of(every_component, digests, settings))
        in_study.score_stimuli(study, sample, ready.stimuli, workers)
    return heard, sample


def _analyze(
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

    failure = study.forget_unfitted_formulas(analysis.tables)
    _publish_items(study, sample, heard, analysis)
    tables = analysis.tables | {"funnel": funnel_of([*sample.ledgers, *analysis.ledgers])}
    commit = study.notes.corpus_commits.get(str(settings.corpus))
    evidence = gather_evidence(settings, tables, logits, outdated, commit)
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
        _report(step, evidence, folder.path, cores),
        failure,
    )


def _analyze_table(step: Step, study: Study, cores: Cores) -> Outcome:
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
    return Outcome(folder.path, "", evidence, _report(step, evidence, folder.path, cores), failure)


def counts_loader(study: Study) -> Load:
    settings, store = study.settings, study.folder.store
    open_corpus = partial(_open_corpus, study)
    return cache(partial(load_counts, settings=settings, store=store, open_own_corpus=open_corpus))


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


def _report(step: Step, evidence: Evidence, folder: Path, cores: Cores) -> Path | None:
    if step not in ("report", "run"):
        return None
    # Plotting takes a second to import, which the other steps need not pay.
    from speechprobe.recipes.verb_particle.report.writing import write_report

    written = write_report(evidence, folder, cores)
    Outputs(folder).add("report", written)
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


def _perform_shard(step: Step, given: Given) -> Outcome:
    """The costly work for one share of the segments. It writes to the store alone."""
    shard, name = Shard.parse(given.values["shard"]), "align" if step == "align" else "probe"
    with open_study(given, wait=True) as study:  # the first to arrive reads and tags for all
        settings, store = study.settings, study.folder.store
        ready = prepare(study, probes=name == "probe")
        if name == "probe" and (
            problem := measuring.problem_with(ready.drawn.first_choices(), ready.drawn, settings)
        ):
            raise InputError(problem)
        study.save(is_measured=False)
        shard.mark(store.root, name, "started")
    with Workers(settings, settings.trust_remote_code) as workers:
        heard = measuring.align(ready.drawn, ready.corpus, ready.aligner, settings, store, workers)
        experiments = ["standalone", *settings.experiments(ready.corpus.is_speech)]
        items = heard.items[heard.items["experiment"].isin(experiments)]
        for plan in ready.passes if name == "probe" else ():
            words = settings.placebo_words if "placebo" in plan.controls else []
            units = together([items, *(heard.placebos[word] for word in words)])
            extract(plan.model, plan.views, units, store, workers, "acoustic" in plan.controls)
    shard.mark(store.root, name, "finished")
    advice = f"When all are, run `{step}` without --shard."
    return Outcome(study.folder.path, f"Shard {settings.shard} is finished. {advice}")
