"""`--dry-run` and `fetch`: what a study would give, cost and download."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from rich.filesize import decimal

from corpora.language.tagger import DEFAULT_TAGGERS, locate_tagger
from speechprobe.engine.costs import Timer, vector_bytes
from speechprobe.engine.timing.aligners import WHISPERX, AlignerSpec, choose_model, names_times
from speechprobe.engine.timing.language_check import IDENTIFIER
from speechprobe.engine.timing.locating import with_their_passages
from speechprobe.models.catalogue import Catalogue
from speechprobe.models.loading import resolve_device
from speechprobe.recipes.verb_particle.folder.opening import open_study
from speechprobe.recipes.verb_particle.items.drawing import describe_sample
from speechprobe.recipes.verb_particle.items.table import tally, together
from speechprobe.recipes.verb_particle.measuring import problem_with
from speechprobe.recipes.verb_particle.planning import Pass, find_models
from speechprobe.recipes.verb_particle.preparing import prepare
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.recipes.verb_particle.statistics.judging import MIN_POSITIVES_FOR_VERDICT
from speechprobe.recipes.verb_particle.verdict.slopes import MIN_LEMMAS
from speechprobe.settings.given import Given


def forecast(given: Given) -> Iterator[str]:
    """The tags are kept in the store, so the real run does not make them again."""
    with open_study(given, remember=False) as study:
        settings, ready = study.settings, prepare(study, probes=True)
    items = ready.drawn.first_choices()
    read = together([items, *map(ready.drawn.first_choices, settings.placebo_words)])
    yield f"The corpus gives {describe_sample(items)}."
    if ready.corpus.download_size:
        size = ready.corpus.download_size(read["source"].tolist())
        yield f"Download: about {decimal(size)} of the corpus's audio, besides the models."
    if problem := problem_with(items, ready.drawn, settings):
        yield f"That is not enough. {problem}"
        return
    yield _prospect(items, settings)
    passes: dict[str, Pass] = {}
    for plan in ready.passes:
        if plan.model.source:
            passes.setdefault(plan.model.identity, plan)  # a twin may be a swept checkpoint
    yield _time(list(passes.values()), read, settings, ready.aligner)
    size = sum(vector_bytes(plan.model, plan.views, len(read)) for plan in passes.values())
    yield f"Disk: about {decimal(size)} of vectors, besides the models."


def fetch_models(settings: StudySettings) -> Iterator[str]:
    """Download all that a study will load. It reads no corpus and writes no run folder."""
    catalogue = Catalogue()
    if tagger := settings.tagger or DEFAULT_TAGGERS.get(settings.language):  # items need none
        yield f"{tagger}: {locate_tagger(tagger, settings.language).folder}"
    for model, choice in find_models(settings, catalogue).items():
        catalogue.twins(model, choice, range(1), settings.untrained_revision)
    if not names_times(settings.aligner):
        catalogue.locate(choose_model(settings.aligner, settings.language)[1])
    hears = any(family.hears for family in catalogue.families.values())
    checks = [IDENTIFIER] if hears and settings.check_language else []
    for source in dict.fromkeys([*catalogue.sources.values(), *checks]):
        yield f"{source.name}: {source.download()}"


def _prospect(items: pd.DataFrame, settings: StudySettings) -> str:
    sizes = tally(items)
    if settings.construction.is_one_phrase:
        return "One phrase gets no verdict. It will be compared with the same word elsewhere."
    if sizes["train", "standalone"] + sizes["train", "reference"] < MIN_POSITIVES_FOR_VERDICT:
        kind = "training positives" if settings.construction.word else "uses outside the pattern"
        return (
            f"That is enough for estimates, but a verdict needs {MIN_POSITIVES_FOR_VERDICT} {kind}."
        )
    if items["lemma"].nunique() < MIN_LEMMAS:
        return f"That is too few phrases for a verdict, which needs {MIN_LEMMAS} unrelated ones."
    return "That is enough for a verdict."


def _time(
    passes: list[Pass], items: pd.DataFrame, settings: StudySettings, aligner: AlignerSpec | None
) -> str:
    segments = items.drop_duplicates("segment")["source"].tolist()
    # A cluster's GPUs are not on the node that plans for them.
    device = resolve_device("auto" if settings.uses_cluster else settings.device)
    timer, seconds = Timer(device), defaultdict[str, float](float)
    if aligner and aligner.source:
        untimed = [s for s in segments if not s.alignment or aligner.name == WHISPERX]
        seconds["alignment"] = timer.aligning(aligner, with_their_passages(untimed))
    for plan in passes:
        name = Path(plan.subject.name).name + ("" if plan.control == "none" else "'s twins")
        seconds[name] += timer.reading(plan.model, plan.views, segments)
    parts = ", ".join(f"{name} {_duration(value)}" for name, value in seconds.items())
    return (
        f"Time on this machine's {'CPU' if device == 'cpu' else 'GPU'}: about"
        f" {_duration(sum(seconds.values()))} ({parts}), plus the probes and statistics."
    )


def _duration(seconds: float) -> str:
    if seconds > 90 * 60:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds / 60:.1f} min" if seconds > 30 else f"{seconds:.0f} s"
