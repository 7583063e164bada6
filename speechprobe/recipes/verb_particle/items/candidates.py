"""Sorting the uses of a word into those that may be test items, positives, or neither."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from corpora.language.phrases import Phrase
from corpora.language.transcripts.interruptions import follows_hesitation, is_interrupted
from corpora.language.words import Span, fold, word_spans
from corpora.ledger import Ledger
from corpora.records import Drop, Segment
from corpora.units.patterns import Pattern
from corpora.units.table import Unit
from speechprobe.recipes.verb_particle.construction import is_verb_and_word
from speechprobe.recipes.verb_particle.items.rules import SamplingRules
from speechprobe.recipes.verb_particle.items.subwords import host_word
from speechprobe.recipes.verb_particle.items.uses import Use


@dataclass(frozen=True, slots=True)
class Candidate:
    """A word that may become an item. Its negative is sought in the text up to `reach`."""

    segment: Segment
    span: Span
    phrase: str | None = None
    reach: int | None = None
    negative: Span | None = None
    word_count: int | None = None

    @property
    def id(self) -> str:
        return Unit(self.segment, *self.span).id

    @property
    def word(self) -> str:
        return self.segment.text[slice(*self.span)]

    @property
    def sentence(self) -> str:
        return fold(self.segment.text, self.segment.language)


@dataclass(frozen=True)
class Candidates:
    matches: list[Candidate]
    standalone: list[Candidate]
    hosts: list[Candidate]  # words with the target inside
    ledger: Ledger


def sort_uses(
    segments: Sequence[Segment],
    uses: Mapping[str, list[Use]],
    rules: SamplingRules,
    drawn: Container[str] | None = None,
) -> Candidates:
    """Sort the `uses` of each text. With `drawn`, only matches with those ids may be tested."""
    ledger, is_papers = Ledger("tag", "words"), is_verb_and_word(rules.pattern)
    rest = "a verb" if is_papers else "the rest of a match"
    neither = f"neither {'after a verb' if is_papers else 'a match'} nor a preposition"
    matches, standalone, hosts = [], [], []
    for segment in segments:
        for use in uses.get(segment.text, ()):
            candidate = Candidate(segment, (use.char_start, use.char_end), use.phrase)
            if use.phrase and drawn is not None and candidate.id not in drawn:
                ledger.drop(Drop(candidate.id, "a match that was not drawn from the shortlist"))
            elif use.phrase and not has_hesitation(candidate, rules.pattern):
                matches.append(candidate)
            elif use.phrase or is_interrupted(segment, *candidate.span):
                ledger.drop(Drop(candidate.id, f"a filler, mark or cut may part it from {rest}"))
            elif use.is_bound:
                ledger.drop(Drop(candidate.id, "it may belong to a split match, or to a phrase"))
            elif use.is_preposition or rules.standalone == "any":
                standalone.append(candidate)
            else:
                ledger.drop(Drop(candidate.id, neither))
        if not uses.get(segment.text) and (span := host_word(segment.text, rules)):
            if rules.subwords:
                hosts.append(Candidate(segment, span))
            else:
                id = Unit(segment, *span).id
                ledger.drop(Drop(id, "inside a word, for the subword experiment"))
    ledger.kept = len(matches) + len(standalone) + len(hosts)
    return Candidates(matches, standalone, hosts, ledger)


def words_of_phrase(read: Unit, phrase: str) -> list[Span]:
    """The words of the match in which a unit is read."""
    spans, parts = word_spans(read.segment.text), Phrase.parse(phrase)
    first = sum(end <= read.char_start for _, end in spans) - len(parts.before)
    return spans[first : first + len(parts.words)]


def has_hesitation(match: Candidate, pattern: Pattern) -> bool:
    """Whether an open slot has "uh" or the like, which a tagger may take for anything."""
    words = words_of_phrase(Unit(match.segment, *match.span), match.phrase or "")
    text = match.segment.text
    open_ends = (end for start, end in words if pattern.fold(text[start:end]) not in pattern.slots)
    return any(follows_hesitation(text, end, pattern.language) for end in open_ends)
