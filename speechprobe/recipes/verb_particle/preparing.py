"""A study's settings, checked and turned into its corpus, models and sample."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, partial

from corpora.errors import InputError
from corpora.records import Corpus
from speechprobe.engine.timing.aligners import AlignerSpec
from speechprobe.models.catalogue import ModelSpec
from speechprobe.recipes.verb_particle import measuring
from speechprobe.recipes.verb_particle.applying import in_study
from speechprobe.recipes.verb_particle.counts import check_source, load_counts, second_source
from speechprobe.recipes.verb_particle.folder.notes import Load
from speechprobe.recipes.verb_particle.folder.opening import Study
from speechprobe.recipes.verb_particle.items.drawing import Draw
from speechprobe.recipes.verb_particle.planning import (
    Models,
    Pass,
    find_models,
    plan_passes,
    speech_encoders,
)


@dataclass(frozen=True)
class Prepared:
    """All that is checked and drawn before any audio is heard or any model loaded."""

    corpus: Corpus
    aligner: AlignerSpec | None
    models: Models
    passes: list[Pass]
    drawn: Draw
    stimuli: in_study.Stimuli | None
    encoders: list[ModelSpec]  # for a layer profile


def prepare(study: Study, probes: bool, components: Collection[str] = ()) -> Prepared:
    settings, store, catalogue = study.settings, study.folder.store, study.folder.record.models
    corpus = _open_corpus(study)
    earlier = "subword" in study.experiments_shown(), study.placebos_shown()
    needs_phones = earlier[0] or "subword" in settings.experiment
    aligner = AlignerSpec.chosen(settings, catalogue, needs_phones) if corpus.is_speech else None
    models = find_models(settings, catalogue, corpus.is_speech) if probes or settings.model else {}
    passes = list(plan_passes(models, settings, catalogue, settings.component or [*components]))
    encoders = speech_encoders(models)
    if probes and not encoders and study.given.values.get("layer_profile"):
        raise InputError(
            "--layer-profile needs a speech model. For a language model's layers, use `layers`."
        )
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
    return Prepared(corpus, aligner, models, passes, drawn, stimuli, encoders)


def _open_corpus(study: Study) -> Corpus:
    name, commits = str(study.settings.corpus), study.notes.corpus_commits
    corpus = measuring.open_study_corpus(study.settings, study.folder.store, commits.get(name))
    if corpus.revision:
        commits[name] = corpus.revision
    return corpus


def counts_loader(study: Study) -> Load:
    settings, store = study.settings, study.folder.store
    open_corpus = partial(_open_corpus, study)
    return cache(partial(load_counts, settings=settings, store=store, open_own_corpus=open_corpus))
