"""Which models a study runs over its items, all checked before any long work."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from corpora.errors import InputError
from corpora.opening import SAMPLE
from speechprobe.engine.models import check_components, components_of, named_models
from speechprobe.keys import NONE, Key
from speechprobe.models.catalogue import LOG_MEL, Catalogue, ModelSpec
from speechprobe.models.frames import VARIANTS
from speechprobe.models.protocol import View
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.recipes.verb_particle.statistics.sweeps import is_earlier_checkpoint
from speechprobe.settings.groups import ModelChoice

DEFAULT_MODEL = "openai/whisper-small"
SAMPLE_MODEL = "openai/whisper-tiny"

Models = Mapping[ModelSpec, ModelChoice]  # each with the setting that named it

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pass:
    """One run of `model` over the items. The tables file it under `subject`, whose twin it may be.

    `controls` are those that reuse its vectors.
    """

    subject: ModelSpec
    model: ModelSpec
    views: tuple[View, ...]
    seed: int
    control: str = NONE
    controls: frozenset[str] = frozenset()

    def key(self, view: View, experiment: str) -> Key:
        names = self.subject.name, self.subject.revision, view.component, experiment
        return Key(*names, self.control, self.seed, view.variant)


def find_models(settings: StudySettings, catalogue: Catalogue, is_speech: bool = True) -> Models:
    if not settings.model and not is_speech:
        raise InputError(
            "A text corpus needs a language model. Name one, as in --model EleutherAI/pythia-70m."
        )
    default = ModelChoice(name=SAMPLE_MODEL if settings.corpus == SAMPLE else DEFAULT_MODEL)
    settings = settings.model_copy(update={"model": settings.model or [default]})
    named = named_models(settings, settings.language, catalogue)
    models = {catalogue.configure(model, settings): choice for model, choice in named.items()}
    for model in models:
        if model.family.hears and not is_speech:
            raise InputError(
                f"{model.name} needs audio, and this corpus is text. Choose a language model."
            )
    for notice in check_components(models, settings.component):
        log.warning("%s", notice)
    return models


def speech_encoders(models: Models) -> list[ModelSpec]:
    """The models that have one. Of a sweep, only the last checkpoint."""
    return [m for m in models if "encoder" in m.family.components and not _is_earlier(m, models)]


def _is_earlier(model: ModelSpec, models: Models) -> bool:
    tokens = {(m.name, m.revision): m.tokens_seen for m in models if m.tokens_seen is not None}
    return is_earlier_checkpoint((model.name, model.revision), tokens)


def plan_passes(
    models: Models, settings: StudySettings, catalogue: Catalogue, components: Sequence[str] = ()
) -> Iterator[Pass]:
    """Each model, then its twins, and last the acoustic control. No `components` means all."""
    seed, is_heard = settings.seed, False
    for model, choice in models.items():
        views = tuple(map(View, components_of(model, components)))
        if not views:
            continue
        is_heard |= model.family.hears
        # In a sweep, the controls belong to the last checkpoint.
        controls = frozenset() if _is_earlier(model, models) else settings.controls
        varies = settings.boundary_analysis and View("encoder") in views
        varied = [View("encoder", variant) for variant in VARIANTS] if varies else []
        yield Pass(model, model, (*views, *varied), seed, NONE, controls)
        if "untrained" in controls:
            seeds = range(seed, seed + settings.twins)
            twins = catalogue.twins(model, choice, seeds, settings.untrained_revision)
            yield from (Pass(model, twin, views, n, "untrained") for n, twin in twins.items())
    if is_heard and "acoustic" in settings.controls:
        yield Pass(LOG_MEL, LOG_MEL, (View("acoustic"),), seed, "acoustic")
