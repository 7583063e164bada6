"""Which segments are worth tagging.

Tagging every sentence with "and" would take hours. So where a pattern's words are common, phrases
are first chosen from untagged counts, and only a few uses of each are tagged. Every choice follows
a seeded hash, and none depends on how frequent a phrase is, once it is frequent enough to test.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from corpora.io.files import digest
from corpora.language.counting.runs import common_runs
from corpora.records import Corpus, Segment
from corpora.units.table import Unit
from speechprobe.engine.progress import tracked
from speechprobe.engine.store import RecordStore, Store
from speechprobe.recipes.verb_particle.construction import is_verb_and_word
from speechprobe.recipes.verb_particle.items.rules import SamplingRules, with_reserve
from speechprobe.recipes.verb_particle.items.scanning import Claim, Place
from speechprobe.recipes.verb_particle.items.subwords import host_word
from speechprobe.recipes.verb_particle.items.uses import spans_of

TAGGING_LIMIT = 50_000  # matches or segments, up to which all are tagged
MAX_SHORTLISTED = 10_000  # phrases, before any is tagged
MAX_PHRASES = 1_000  # of those, once their tags are known
FIRST_TRIES = 5  # uses of a phrase, of which one must have the right tags

_COUNTING_VERSION = 1
_OCCURRENCES_PER_TYPE = 4  # of a host word, since the first may lie in the other split
_SEGMENTS_PER_POSITIVE = 10
_AT_RANDOM, _HOST = ": at random", ": inside "  # names of groups, which no phrase can have

Found = TypeVar("Found")


@dataclass(frozen=True)
class MatchSeeker:
    """Seeks segments with a match, with the target as a word, or with the target inside a word.

    `shortlist` holds the only phrases that are sought, if there are too many matches to tag.
    """

    rules: SamplingRules
    shortlist: frozenset[str] | None = None

    @property
    def identity(self) -> object:
        rules = self.rules
        listed = self.shortlist is not None and (sorted(self.shortlist), self._places, rules.pick)
        sought = str(rules.pattern), rules.pattern.language
        return sought, rules.seed, rules.spoken_subwords, self._most_at_random, listed

    def claims(self, segment: Segment) -> list[Claim]:
        rules, text = self.rules, segment.text
        if rules.target and not spans_of(rules.target, text, rules.pattern):
            if not (host := host_word(text, rules)):
                return []
            word, rank = (
                rules.pattern.fold(text[slice(*host)]),
                digest(rules.seed, segment.id, text),
            )
            return [Claim(_HOST + word, _OCCURRENCES_PER_TYPE, rank)]
        if is_verb_and_word(rules.pattern):
            return [Claim()]
        claims = [] if rules.pattern.tokens else self._claims_of_matches(segment)
        if rules.target or (rules.pattern.tokens and rules.pattern.may_match(text)):
            claims.append(Claim(_AT_RANDOM, self._most_at_random, rules.rank(segment.id)))
        return claims

    def reason(self, lost: Claim | None) -> str:
        if lost and not lost.group.startswith(_HOST):
            return "more than the sample needs"
        if self.rules.target:
            return f"no '{self.rules.target}' as a word"
        return "no match" if self.shortlist is None else "no match of a shortlisted phrase"

    def _claims_of_matches(self, segment: Segment) -> list[Claim]:
        rules, pattern = self.rules, self.rules.pattern.untagged
        claims = []
        for match in pattern.matches(segment.text):
            if self.shortlist is None:
                return [Claim()]
            if (run := " ".join(pattern.phrase(segment.text, match).words)) in self.shortlist:
                id = Unit(segment, *match.read).id
                rank = id if rules.pick == "first" else rules.rank(id)
                claims.append(Claim(run, self._places, rank, id))
        return claims

    @cached_property
    def _places(self) -> int:
        return 2 * uses_needed(self.rules)

    @cached_property
    def _most_at_random(self) -> int:
        """Prepositions are scarce, and a spaCy pattern has no other way to find its matches."""
        if self.rules.standalone == "preposition" or self.rules.pattern.tokens:
            return TAGGING_LIMIT
        return _SEGMENTS_PER_POSITIVE * self.rules.positives


def uses_needed(rules: SamplingRules) -> int:
    return with_reserve(max(rules.min_per_phrase, rules.max_per_phrase))


def shortlist_of(corpus: Corpus, rules: SamplingRules, store: Store) -> frozenset[str] | None:
    """The phrases that are frequent enough to test, or None if every match can be tagged."""
    if is_verb_and_word(rules.pattern) or rules.pattern.tokens:
        return None
    slots = rules.pattern.untagged.slots

    def count() -> object:
        entries = tracked(corpus.entries(), "Counting")
        runs, tokens = common_runs(entries, rules.pattern.shape, rules.min_per_phrase, rules.seed)
        return sorted(runs, key=rules.rank)[:MAX_SHORTLISTED], tokens

    key = digest(corpus.fingerprint, slots, rules.min_per_phrase, rules.seed, MAX_SHORTLISTED)
    runs, tokens = RecordStore(store, "shortlist", _COUNTING_VERSION).remember(key, count)
    return frozenset(runs) if tokens > TAGGING_LIMIT else None


def tag_until_enough(
    groups: Mapping[str, Sequence[Place]],
    segments: Sequence[Segment],
    find: Callable[[list[Segment]], Mapping[str, Found]],
    enough: int,
    most_groups: int | None = None,
) -> dict[str, list[Found]]:
    """By group, its good uses. `find` tags segments, and gives their good uses by id.

    A group's first few places are tagged, and more only if one of them is good.
    """
    by_id = {segment.id: segment for segment in segments}
    left = {name: [p for p in places if p.segment in by_id] for name, places in groups.items()}
    good: dict[str, list[Found]] = {}
    for tries in (FIRST_TRIES, enough, None):
        tried = {name: places[:tries] for name, places in left.items()}
        found = find([by_id[place.segment] for places in tried.values() for place in places])
        for name, places in tried.items():
            if uses := [found[place.unit] for place in places if place.unit in found]:
                good[name] = uses
        good = dict(list(good.items())[:most_groups])
        left = {name: left[name] for name, uses in good.items() if len(uses) < enough}
    return good
