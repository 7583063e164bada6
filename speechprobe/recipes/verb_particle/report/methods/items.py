"""The sentences of the methods paragraph that say how the items were drawn."""

from collections.abc import Iterator
from pathlib import Path

from corpora.language.names import ENGLISH, language_name
from corpora.language.tagger import tagger_name
from speechprobe.recipes.verb_particle.construction import is_verb_and_word, wording_of
from speechprobe.recipes.verb_particle.items.drawing import tested_phrases
from speechprobe.recipes.verb_particle.items.references import MAX_REFERENCES, MIN_REFERENCES
from speechprobe.recipes.verb_particle.items.shortlist import FIRST_TRIES
from speechprobe.recipes.verb_particle.items.table import tally
from speechprobe.recipes.verb_particle.results import KeptSample
from speechprobe.recipes.verb_particle.settings import StudySettings


def describe_items(
    settings: StudySettings, sample: KeptSample, commit: str | None
) -> Iterator[str]:
    """`commit` is that of a corpus on the hub."""
    yield from _reading(settings, sample, commit)
    yield _tests(settings, sample)
    if settings.construction.word:
        yield from _positives(settings, sample)
    else:
        yield (
            f"As references we drew {tally(sample.items)['train', 'reference']:,} uses of the"
            f" bracketed words outside the pattern, {MIN_REFERENCES} to {MAX_REFERENCES} of each,"
            " with the same spelling and from other sentences."
        )


def _reading(settings: StudySettings, sample: KeptSample, commit: str | None) -> Iterator[str]:
    pattern, read = settings.construction, sample.ledgers[0]
    part = f", subset {settings.subset}" if settings.subset else ""
    part += f" (commit {commit[:12]})" if commit else ""
    part += f", in {language_name(settings.language)}" * (settings.language != ENGLISH)
    yield f"We read {read.entered:,} {read.unit} of {Path(str(settings.corpus)).name}{part}."
    if pattern.needs_tags or settings.kind_of_positives == "preposition":
        tagger = Path(tagger_name(settings.tagger, settings.language)).name
        yield f"Tags came from spaCy's {tagger}."
    if pattern.tokens:
        yield f"The pattern for spaCy's Matcher was {pattern}."
    if any(ledger.step == "shortlist" for ledger in sample.ledgers):
        yield (
            "Phrases were shortlisted from untagged counts, and one was kept if any of"
            f" {FIRST_TRIES} of its uses, drawn as the items were, matched the pattern."
        )


def _tests(settings: StudySettings, sample: KeptSample) -> str:
    pattern, sizes = settings.construction, tally(sample.items)
    wording, tokens = wording_of(pattern), f"{sizes['test', 'phrase']:,} tokens"
    order = "at random" if settings.pick == "random" else "in order of id"
    if pattern.is_one_phrase:
        return (
            f"We drew as test items {tokens} of {wording.name}, chosen {order}, and"
            f" {sizes['test', 'standalone']:,} standalone tokens that the probe never saw."
        )
    place = "directly after a verb" if is_verb_and_word(pattern) else f"in {wording.name}"
    return (
        f"We drew as test items {tokens} of {wording.word} {place}, from"
        f" {tested_phrases(sample.items):,} phrases with at least"
        f" {settings.fewest_per_phrase(sample.is_speech)} occurrences, and at most"
        f" {settings.most_per_phrase} of each, chosen {order}."
    )


def _positives(settings: StudySettings, sample: KeptSample) -> Iterator[str]:
    pattern, sizes = settings.construction, tally(sample.items)
    word = wording_of(pattern).word
    outside = "not directly after a verb" if is_verb_and_word(pattern) else "outside the pattern"
    kind = "prepositions" if settings.kind_of_positives == "preposition" else f"any use {outside}"
    yield (
        f"Training and validation had {sizes['train', 'standalone']:,} and"
        f" {sizes['validation', 'standalone']:,} tokens of standalone {word} ({kind}), each"
        " paired with another word of its sentence; no sentence was in two splits."
    )
    if sizes["train", "subword"]:
        yield (
            f"The subword experiment added {sizes['train', 'subword']:,} and"
            f" {sizes['validation', 'subword']:,} words containing {word}, one of each type."
        )
    if sizes["train", "subword"] and "phones" in sample.items:
        yield (
            f"An encoder read each at the phones of {word}, and its negative at an equally long"
            " stretch inside another word; a decoder read the token with its letters."
        )
