"""Uses of each word outside the pattern, for a pattern whose bracketed word varies."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from pydantic import TypeAdapter

from corpora.io.files import digest
from corpora.language.tagger import Tagger
from corpora.language.transcripts.interruptions import is_interrupted
from corpora.ledger import Ledger
from corpora.records import Corpus, Segment
from corpora.units.table import Unit
from speechprobe.engine.store import RecordStore, Store
from speechprobe.engine.tagging import tag_each
from speechprobe.recipes.verb_particle.items import uses
from speechprobe.recipes.verb_particle.items.candidates import Candidate
from speechprobe.recipes.verb_particle.items.rules import SamplingRules, with_reserve
from speechprobe.recipes.verb_particle.items.sampling import Quotas, Sampler
from speechprobe.recipes.verb_particle.items.scanning import Claim, stored_scan
from speechprobe.recipes.verb_particle.items.shortlist import tag_until_enough

MIN_REFERENCES, MAX_REFERENCES = 5, 20  # of each word

_USES = TypeAdapter(list[uses.Use])
_PLACES = 4 * with_reserve(MAX_REFERENCES)  # since many uses are in the pattern, or tagged wrongly


@dataclass(frozen=True)
class _WordSeeker:
    spellings: frozenset[str]
    seed: int

    @property
    def identity(self) -> object:
        return sorted(self.spellings), self.seed, _PLACES

    def claims(self, segment: Segment) -> list[Claim]:
        spans = uses.spelled_spans(segment.text, self.spellings, self._lengths)
        units = [Unit(segment, *span) for span in spans]
        return [Claim(u.word, _PLACES, digest(self.seed, id := u.id), id) for u in units]

    def reason(self, lost: Claim | None) -> str:
        return "more than the sample needs" if lost else "no word that the pattern reads"

    @cached_property
    def _lengths(self) -> set[int]:
        return {spelling.count(" ") + 1 for spelling in self.spellings}


def draw_with_references(
    matches: Sequence[Candidate], corpus: Corpus, rules: SamplingRules, tagger: Tagger, store: Store
) -> tuple[Quotas, list[Segment]]:
    """Test items and the references of their words, with the segments read for the latter."""
    sampler = Sampler(rules)
    by_word = _by_spelling(matches, sampler)
    spellings = frozenset(by_word)
    scan = stored_scan(corpus, _WordSeeker(spellings, rules.seed), store)
    known = tagger.version, uses.VERSION, str(rules.pattern), sorted(spellings)
    find = partial(uses.find_references, spellings=spellings, pattern=rules.pattern, tagger=tagger)
    stored = RecordStore(store, "tag", *known)

    def outside(segments: list[Segment]) -> dict[str, Candidate]:
        found = tag_each((segment.text for segment in segments), find, _USES, stored)
        every = (Candidate(s, (u.char_start, u.char_end)) for s in segments for u in found[s.text])
        return {one.id: one for one in every if not is_interrupted(one.segment, *one.span)}

    references = tag_until_enough(scan.groups, scan.segments, outside, with_reserve(MAX_REFERENCES))
    tagged = Ledger("tag: references", "words", sum(map(len, references.values())))
    good = {one.id for group in references.values() for one in group}
    unused = (p.unit for places in scan.groups.values() for p in places if p.unit not in good)
    tagged.drop_all(unused, "in the pattern, another part of speech, or not needed")

    tests = []
    for word, group in by_word.items():
        if len(references.get(word, ())) >= MIN_REFERENCES:
            tests += [replace(one, word_count=scan.bids[word]) for one in group]
        else:
            sampler.drop(group, f"its word has under {MIN_REFERENCES} uses outside the pattern")
    quotas = sampler.phrases(tests)
    tested = {pick[0].word for quota in quotas for pick in quota.picks}
    for word, group in sorted(references.items()):
        if word in tested:
            quotas.append(sampler.references(group, MIN_REFERENCES, MAX_REFERENCES))
        else:
            sampler.drop(group, "its word is in no test phrase")
    sampler.ledger.kept = sum(len(quota.picks) for quota in quotas)
    ledgers = [replace(scan.ledger, step="read: references"), tagged, sampler.ledger]
    return Quotas(quotas, ledgers), scan.segments


def _by_spelling(matches: Sequence[Candidate], sampler: Sampler) -> dict[str, list[Candidate]]:
    """The matches of possible test phrases, by their bracketed word as it is mostly written.

    *State* and *state* are different tokens, so each is compared only with its own spelling.
    """
    by_phrase = defaultdict(list)
    by_word: dict[str, list[Candidate]] = defaultdict(list)
    for match in matches:
        length = match.word.count(" ") + 1
        if match.span in uses.spelled_spans(match.segment.text, {match.word}, [length]):
            by_phrase[match.phrase].append(match)
        else:
            sampler.drop([match], "its word opens a text or follows a mark, as no reference does")
    for group in by_phrase.values():
        spellings = Counter(sorted(match.word for match in group))
        [(word, count)] = spellings.most_common(1)
        if count < sampler.rules.min_per_phrase:
            sampler.drop(group, sampler.too_few)
        else:
            by_word[word] += [match for match in group if match.word == word]
            others = (match for match in group if match.word != word)
            sampler.drop(others, "its word is not written as in most uses of its phrase")
    return by_word
