"""A command's way through the study. Asking for a step runs whatever is missing before it.

Nothing that the folder remembers or shows changes until the steps have succeeded.
"""

from collections.abc import Callable
from pathlib import Path

from corpora.errors import InputError
from corpora.parallel import Cores
from speechprobe.engine.extracting import extract
from speechprobe.engine.running.sharding import Shard, refuse_gaps
from speechprobe.engine.running.workers import Workers
from speechprobe.models.catalogue import Catalogue, ModelSpec
from speechprobe.recipes.verb_particle import measuring
from speechprobe.recipes.verb_particle.applying import in_study
from speechprobe.recipes.verb_particle.concluding import (
    Asking,
    Outcome,
    Step,
    conclude,
    conclude_aligning,
    conclude_from_table,
)
from speechprobe.recipes.verb_particle.folder.opening import Study, open_study
from speechprobe.recipes.verb_particle.folder.profile import kept_profile, wants_profile
from speechprobe.recipes.verb_particle.items.aligning import Sample
from speechprobe.recipes.verb_particle.items.table import together
from speechprobe.recipes.verb_particle.planning import find_models, plan_passes
from speechprobe.recipes.verb_particle.preparing import prepare
from speechprobe.recipes.verb_particle.results import KeptSample, keep_sample, kept_sample
from speechprobe.recipes.verb_particle.statistics.behaviour import tested_units
from speechprobe.runs.behaviour import behaviour_slots, units_digest, withdraw_behaviour
from speechprobe.runs.choosing import require_run
from speechprobe.settings.given import Given


def perform(step: Step, given: Given) -> Outcome:
    if given.values.get("shard"):
        return _perform_shard(step, given)
    names_input = given.has_study_file or given.values.keys() & {"corpus", "logits", "model"}
    if step in ("analyze", "report") and "out" in given.values and not names_input:
        require_run(Path(given.values["out"]))
    with open_study(given) as study, Cores() as cores:
        if study.settings.logits and step not in ("align", "probe"):
            return conclude_from_table(step, study, cores)
        heard, sample = None, kept_sample(study.folder.kept)
        if step not in ("analyze", "report") or not sample or not _is_measured(study, sample):
            refuse_gaps(study.folder.store.root)
            heard, sample = _measure(step, study, cores)
        if step == "align":
            return conclude_aligning(study, sample, heard)
        return conclude(step, study, sample, heard, cores)


def perform_asking(given: Given, plan: Callable[[Catalogue, list[ModelSpec]], Asking]) -> Outcome:
    """Add behaviour to a study's tables and report. `plan` gets its models, and may refuse."""
    with open_study(given) as study, Cores() as cores:
        catalogue = study.folder.record.models
        ask = plan(catalogue, [*find_models(study.settings, catalogue)])
        refuse_gaps(study.folder.store.root)
        heard, sample = _measure("report", study, cores)
        return conclude("report", study, sample, heard, cores, ask)


def _is_measured(study: Study, sample: KeptSample) -> bool:
    """Only a profile that the user asked for is worth going back to the corpus and the models."""
    lacks_profile = study.settings.layer_profile and not kept_profile(study.folder.kept)
    return study.is_probed(sample) and not lacks_profile


def _measure(step: Step, study: Study, cores: Cores) -> tuple[Sample, KeptSample]:
    """Draw and align the items and, unless that is all that was asked, probe them."""
    settings, folder = study.settings, study.folder
    probes = step != "align"
    with Workers(settings, settings.trust_remote_code, cores=cores, keep_audio=probes) as workers:
        # `analyze` and `report` add no component to those that the user chose to probe.
        components = study.components_probed() if step in ("analyze", "report") else ()
        ready = prepare(study, probes, components)
        if probes and (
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
        if wants_profile(settings):
            # Its labels and probes take a while to import, which other studies need not pay.
            from speechprobe.recipes.verb_particle.profiling import profile_layers

            profile_layers(ready, heard.aligned, settings.seed, folder, workers, study.inputs())
    return heard, sample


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
    with Workers(settings, settings.trust_remote_code, keep_audio=name == "probe") as workers:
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
