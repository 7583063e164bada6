"""Read, tag and sample. None of this needs audio or a model."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import pandas as pd
from pydantic import TypeAdapter

from corpora.errors import InputError
from corpora.language.particles import placebos_of
from corpora.language.tagger import Tagger
from corpora.ledger import Ledger
from corpora.records import Corpus, Segment
from corpora.units.overlap import without_overlap
from corpora.units.quotas import Quota, choose_units
from corpora.units.table import Unit
from speechprobe.engine.store import RecordStore, Store
from speechprobe.engine.tagging import tag_each
from speechprobe.recipes.verb_particle.construction import (
    is_verb_and_word,
    takes_placebos,
    wording_of,
)
from speechprobe.recipes.verb_particle.items import shortlist, uses
from speechprobe.recipes.verb_particle.items.candidates import sort_uses
from speechprobe.recipes.verb_particle.items.placebos import draw_placebo
from speechprobe.recipes.verb_particle.items.references import (
    MIN_REFERENCES,
    draw_with_references,
)
from speechprobe.recipes.verb_particle.items.rules import SamplingRules
from speechprobe.recipes.verb_particle.items.sampling import Quotas, draw_sample
from speechprobe.recipes.verb_particle.items.scanning import Scan, stored_scan
from speechprobe.recipes.verb_particle.items.table import Item, item_table, tally

MIN_POSITIVES = 10

_USES = TypeAdapter(list[uses.Use])
_LOOSER = 'Try a looser pattern, such as "VERB PRON [up]" or "NOUN and [NOUN]", or a larger corpus.'

Tag = Callable[[Iterable[Segment]], dict[str, list[uses.Use]]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Draw:
    """A sample with its reserve. `segments` are all those that were read and kept."""

    rules: SamplingRules
    segments: list[Segment]
    quotas: list[Quota[Item]]
    ledgers: list[Ledger]
    corpus_words: int
    placebos: dict[str, Quotas] = field(default_factory=dict)  # by word

    def first_choices(self, placebo: str | None = None) -> pd.DataFrame:
        quotas = self.placebos[placebo].quotas if placebo else self.quotas
        return item_table(choose_units(quotas, {}), self.rules.pattern)

    def every_quota(self) -> list[Quota[Item]]:
        """The target's and the placebos'."""
        return self.quotas + [quota for drawn in self.placebos.values() for quota in drawn.quotas]


def draw_items(
    corpus: Corpus,
    rules: SamplingRules,
    tagger: Tagger,
    store: Store,
    keep_all: bool = False,
    placebos: Sequence[str] = (),
    held_out: frozenset[str] = frozenset(),
) -> Draw:
    """Draw the target's items and the placebos', each with a reserve.

    `keep_all` also keeps the segments that give no item, so that they can be aligned. A segment
    with any of the marks `held_out` gives no item.
    """
    pattern, listed = rules.pattern, shortlist.shortlist_of(corpus, rules, store)
    scan = stored_scan(corpus, shortlist.MatchSeeker(rules, listed), store, keep_all)
    segments, ledgers = scan.segments, [scan.ledger]
    if not segments:
        raise InputError(_nothing_kept(scan.ledger, rules))
    usable = [segment for segment in segments if segment.id not in scan.spare]
    tag, drawn = _tagging(rules, tagger, store, placebos), None
    if listed is not None:
        usable, drawn, ledger = _screen(scan, listed, rules, tag)
        ledgers.append(ledger)
    found = tag(usable)
    usable, held = without_overlap(usable, held_out, rules.target)
    kinds = sort_uses(usable, uses.uses_of(pattern, found), rules, drawn)
    if not kinds.matches and not is_verb_and_word(pattern):
        raise InputError(f"Nothing in the corpus matches the pattern {pattern}. {_LOOSER}")
    how = "Found" if listed is None else "From a shortlist of phrases, tagged"
    log.info("%s %s tokens of %s.", how, f"{len(kinds.matches):,}", wording_of(pattern).name)
    if rules.target:
        sample = draw_sample(kinds, rules)
    else:
        sample, others = draw_with_references(kinds.matches, corpus, rules, tagger, store)
        segments = sorted({s.id: s for s in (*segments, *others)}.values(), key=lambda s: s.id)
    read_anyway = [i for i in choose_units(sample.quotas, {}) if i.experiment == "standalone"]
    beside = {
        word: draw_placebo(
            word, usable, uses.uses_of(pattern.reading(word), found), read_anyway, rules
        )
        for word in placebos
    }
    ledgers += [*held, kinds.ledger, *sample.ledgers]
    return Draw(rules, segments, sample.quotas, ledgers, scan.words, beside)


def _tagging(rules: SamplingRules, tagger: Tagger, store: Store, placebos: Sequence[str]) -> Tag:
    """A function from segments to the uses in their texts, which tags no text twice."""
    pattern, target, is_papers = rules.pattern, rules.target, is_verb_and_word(rules.pattern)
    # The usual words are always looked for, so that choosing among them repeats no tagging.
    usual = placebos_of(pattern.language)
    others = sorted({*usual, *placebos} - {target}) if takes_placebos(pattern) else []
    prepositions = is_papers or rules.standalone == "preposition"
    sought = target if is_papers else (str(pattern), prepositions)
    stored = RecordStore(store, "tag", tagger.version, uses.VERSION, sought, others)
    find = partial(
        uses.find_uses, pattern=pattern, tagger=tagger, placebos=others, prepositions=prepositions
    )

    def tag(segments: Iterable[Segment]) -> dict[str, list[uses.Use]]:
        texts = (s.text for s in segments if not target or uses.spans_of(target, s.text, pattern))
        return tag_each(texts, find, _USES, stored)

    return tag


def _screen(
    scan: Scan, listed: frozenset[str], rules: SamplingRules, tag: Tag
) -> tuple[list[Segment], set[str], Ledger]:
    """The segments that the sample may use, and the ids of the shortlisted matches among them."""

    def matches(segments: list[Segment]) -> dict[str, str]:
        found = tag(segments)
        units = (
            Unit(segment, use.char_start, use.char_end)
            for segment in segments
            for use in found.get(segment.text, ())
            if use.phrase
        )
        return {unit.id: unit.id for unit in units}

    phrases = {run: scan.groups.get(run, []) for run in sorted(listed, key=rules.rank)}
    enough, most = shortlist.uses_needed(rules), shortlist.MAX_PHRASES
    good = shortlist.tag_until_enough(phrases, scan.segments, matches, enough, most)
    drawn = {id for ids in good.values() for id in ids}
    wanted = {
        place.segment
        for group, places in scan.groups.items()
        for place in places
        if group not in listed or place.unit in drawn
    }
    usable = [segment for segment in scan.segments if segment.id in wanted]
    ledger = Ledger("shortlist", scan.ledger.unit, len(usable))
    unwanted = (segment.id for segment in scan.segments if segment.id not in wanted)
    ledger.drop_all(unwanted, "its phrase has other parts of speech, or enough items")
    return usable, drawn, ledger


def _nothing_kept(ledger: Ledger, rules: SamplingRules) -> str:
    example = ledger.example()
    problem = f"Nothing in the corpus can be used ({ledger.summary() or 'it is empty'}).{example}"
    if is_verb_and_word(rules.pattern) or example:
        return problem
    return (
        f"Nothing in the corpus matches the pattern {rules.pattern} ({ledger.summary()}). {_LOOSER}"
    )


def describe_sample(items: pd.DataFrame) -> str:
    sizes = tally(items)
    tests = f"{sizes['test', 'phrase']:,} test items in {tested_phrases(items):,} phrases"
    if references := sizes["train", "reference"]:
        return f"{tests}, and {references:,} uses of their words outside the pattern"
    training, validation = (sizes[split, "standalone"] for split in ("train", "validation"))
    return f"{training:,} training and {validation:,} validation positives, and {tests}"


def tested_phrases(items: pd.DataFrame) -> int:
    return int(items["phrase"][items["role"] == "phrase"].nunique())


def shortfall(items: pd.DataFrame, rules: SamplingRules, only_subwords: bool = False) -> str | None:
    """Why these items cannot be probed, with the settings that would help."""
    sizes = tally(items)
    more = "a larger corpus or --subset"
    if rules.standalone != "any":
        more = f"--standalone any, or {more}"
    if rules.target and (positives := sizes["train", "standalone"]) < MIN_POSITIVES:
        return (
            f"There are {positives} standalone '{rules.target}' to train on, and a probe needs"
            f" {MIN_POSITIVES}. Try {more}."
        )
    if rules.target and not sizes["validation", "standalone"]:
        return (
            "No word is left to validate on, since validation needs recordings of its own. Add"
            " recordings."
        )
    if not sizes["test", "phrase"]:
        outside = "" if rules.target else f", and {MIN_REFERENCES} uses of its word elsewhere"
        return (
            f"No phrase has {rules.min_per_phrase} usable items{outside}. Lower --min-per-phrase,"
            " or use a larger corpus."
        )
    if only_subwords and not sizes["train", "subword"]:
        timed = ", with times for its phones (imported words have none)" * rules.is_speech
        return f"No word has '{rules.target}' inside it{timed}. Use --experiment standalone."
    return None
