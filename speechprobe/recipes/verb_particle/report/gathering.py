"""Gathering a study's tables, methods and cautions for its report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from corpora.opening import SAMPLE, SYNTHETIC
from corpora.units.patterns import Pattern
from speechprobe.engine.fidelity import window_caution
from speechprobe.keys import Key
from speechprobe.recipes.verb_particle.construction import wording_of
from speechprobe.recipes.verb_particle.folder.profile import Profile
from speechprobe.recipes.verb_particle.report.evidence import Evidence
from speechprobe.recipes.verb_particle.report.methods.paragraph import write_methods
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.recipes.verb_particle.statistics.fits import Tables
from speechprobe.recipes.verb_particle.statistics.joining import Logits
from speechprobe.recipes.verb_particle.verdict.slopes import ONE_OPENING

TRIMMED = (
    "This run used --window trim: the encoder heard each clip without its 30 s of padding. That is"
    " a different measurement from the paper's, meant for exploring."
)
COLLINEAR = (
    "Every phrase opens with the same words, so the paper's model cannot tell frequency from"
    " predictability. Read the verdict, which fits frequency alone."
)
COARSE = (
    "This run used --dtype bfloat16, whose rounding can move a slope by as much as its standard"
    " error. Confirm it in float16 or float32."
)


def gather_evidence(
    settings: StudySettings,
    tables: Tables,
    logits: Logits | None,
    outdated: Sequence[Key] = (),
    commit: str | None = None,
    profile: Profile | None = None,
) -> Evidence:
    """`logits` is None for the user's own table. `outdated` results were made from other items."""
    wording, is_sample = wording_of(_pattern_of(settings, tables)), settings.corpus == SAMPLE
    source = Path(str(settings.corpus or settings.logits)).name
    return Evidence(
        corpus="the built-in sample" if is_sample else source,
        wording=wording,
        tables=tables,
        methods=write_methods(settings, wording, tables, logits, commit),
        is_speech=bool(logits and logits.sample.is_speech),
        cautions=[
            *[SYNTHETIC] * is_sample,
            *[COLLINEAR]
            * bool("verdicts" in tables and ONE_OPENING in set(tables["verdicts"]["reason"])),
            *(_cautions(logits, outdated) if logits else ()),
        ],
        tokens_seen=logits.tokens_seen if logits else {},
        items=logits.sample.items if logits else pd.DataFrame(),
        profile=profile or Profile(),
    )


def _cautions(logits: Logits, outdated: Sequence[Key]) -> Iterator[str]:
    if any(result.method.window == "trim" for result in logits.results):
        yield TRIMMED
    if any(result.method.dtype == "bfloat16" for result in logits.results):
        yield COARSE
    for result in logits.results:
        if result.key.is_main and result.window_agreement:
            name = f"the {result.key.component} of {Path(result.key.model).name}"
            yield from filter(None, [window_caution(pd.DataFrame(result.window_agreement), name)])
    if names := dict.fromkeys(f"{Path(key.model).name} ({key.component})" for key in outdated):
        yield (
            f"Results for {', '.join(names)} were made from other items and are left out. Probe"
            " again to renew them."
        )
    checkpoints = {result.key.checkpoint for result in logits.results}
    revisions = Counter(model for model, _ in checkpoints)
    unplaced = {model for model, _ in checkpoints - logits.tokens_seen.keys()}
    for model in sorted(model for model in unplaced if revisions[model] > 1):
        yield (
            f"Some revisions of {model} do not say how many tokens they have seen, so they are not"
            " drawn against training. Give each its tokens_seen in a study file."
        )


def _pattern_of(settings: StudySettings, tables: Tables) -> Pattern:
    """A table of logits says which word it is about through its phrases."""
    if settings.logits and not settings.pattern and "phrases" in tables:
        phrases = tables["phrases"].query("control != 'placebo'")["phrase"]
        endings = {phrase.split()[-1] for phrase in phrases}
        if len(endings) == 1:
            return settings.construction.reading(endings.pop())
    return settings.construction
