"""Drawing training, validation and test items.

Every choice follows a seeded hash of the thing chosen, so the sample depends neither on the
order of the corpus nor on the number of workers.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from corpora.io.files import digest
from corpora.language.transcripts.interruptions import follows_hesitation, is_interrupted
from corpora.language.words import Span, fold, word_spans
from corpora.ledger import Ledger
from corpora.records import Drop, Segment
from corpora.units.quotas import Quota
from corpora.units.table import Unit
from speechprobe.recipes.verb_particle.items.kinds import Item, Split
from speechprobe.recipes.verb_particle.items.scanning import host_word
from speechprobe.recipes.verb_particle.items.uses import Use
from speechprobe.recipes.verb_particle.settings import Experiment

TRAINING_SHARE = 0.8
RESERVE_SHARE = 0.25
_MIN_RESERVE = 5


@dataclass(frozen=True)
class SamplingRules:
    target: str
    standalone: Literal["preposition", "any"]
    min_per_phrase: int
    max_per_phrase: int
    positives: int
    subwords: bool = False
    pick: Literal["random", "first"] = "random"
    seed: int = 0


@dataclass(frozen=True)
class Quotas:
    quotas: list[Quota[Item]]
    ledgers: list[Ledger]
    phrase_tokens: int


@dataclass(frozen=True, slots=True)
class Candidate:
    """A word that may become an item. Its negative is sought in the text up to `reach`."""

    segment: Segment
    span: Span
    phrase: str | None = None
    reach: int | None = None
    negative: Span | None = None

    @property
    def id(self) -> str:
        return Unit(self.segment, *self.span).id

    @property
    def sentence(self) -> str:
        return fold(self.segment.text)


def draw_sample(
    segments: Sequence[Segment], uses: Mapping[str, list[Use]], rules: SamplingRules
) -> Quotas:
    """`uses` maps each text that has the target word to its tags."""
    tagged = Ledger("tag", "words")
    phrases, standalone, hosts = [], [], []
    for segment in segments:
        for use in uses.get(segment.text, ()):
            candidate = Candidate(segment, (use.char_start, use.char_end), use.phrase)
            if use.phrase and not follows_hesitation(segment.text, use.char_start):
                phrases.append(candidate)
            elif is_interrupted(segment, *candidate.span):
                tagged.drop(Drop(candidate.id, "a filler, mark or cut may part it from a verb"))
            elif use.is_preposition or rules.standalone == "any":
                standalone.append(candidate)
            else:
                tagged.drop(Drop(candidate.id, "neither after a verb nor a preposition"))
        if not uses.get(segment.text) and (span := host_word(segment.text, rules.target)):
            if rules.subwords:
                hosts.append(Candidate(segment, span))
            else:
                tagged.drop(
                    Drop(Unit(segment, *span).id, "inside a word, for the subword experiment")
                )
    tagged.kept = len(phrases) + len(standalone) + len(hosts)

    # Positives are the scarce kind, so they have first claim on a sentence.
    sampler = Sampler(rules)
    quotas = sampler.standalone(standalone) + sampler.phrases(phrases)
    if rules.subwords:
        quotas += sampler.subwords(hosts, {c.phrase.split()[0] for c in phrases if c.phrase})
    sampler.ledger.kept = sum(len(quota.picks) for quota in quotas)
    return Quotas(quotas, [tagged, sampler.ledger], len(phrases))


class Sampler:
    """Remembers which split each sentence and recording has gone to."""

    def __init__(self, rules: SamplingRules) -> None:
        self.rules = rules
        self.ledger = Ledger("sample", "words")
        self.sentence_split: dict[str, Split] = {}
        self.recording_split: dict[str, Split] = {}
        self.splits_recordings = False

    def standalone(self, candidates: list[Candidate]) -> list[Quota[Item]]:
        candidates = self._with_negatives(self._distinct(candidates))
        training, validation = self._sizes(len(candidates))
        groups = _leakage_groups(candidates)
        self.splits_recordings = groups != [candidate.segment.recording for candidate in candidates]
        wanted = len(candidates) * training / max(training + validation, 1)
        training_groups = self._training_groups(Counter(groups), wanted)
        sides: dict[bool, list[Candidate]] = {True: [], False: []}
        for candidate, group in zip(candidates, groups, strict=True):
            sides[group in training_groups].append(candidate)
        return [
            self._quota(sides[True], training, "train"),
            self._quota(sides[False], self.rules.positives, "validation"),
        ]

    def phrases(self, candidates: list[Candidate]) -> list[Quota[Item]]:
        by_phrase = defaultdict(list)
        for candidate in self._distinct(candidates, self.rules.pick == "first"):
            if self._is_free(candidate, "test"):
                by_phrase[candidate.phrase or ""].append(candidate)
        quotas, minimum = [], self.rules.min_per_phrase
        too_few = f"phrase has fewer than {minimum} usable items"
        for _, group in sorted(by_phrase.items()):
            if len(group) < minimum:
                self._drop(group, too_few)
            else:
                size = self.rules.max_per_phrase
                quota = self._quota(group, size, "test")
                quotas.append(Quota(quota.picks, size, min(minimum, size), too_few))
        return quotas

    def subwords(self, candidates: list[Candidate], verbs: set[str]) -> list[Quota[Item]]:
        by_type = defaultdict(list)
        for candidate in self._with_negatives(self._distinct(candidates)):
            word = fold(candidate.segment.text[slice(*candidate.span)])
            if _is_compound(word, self.rules.target, verbs):
                self._drop([candidate], "compound of a verb phrase")
            else:
                by_type[word].append(candidate)
        training, _ = self._sizes(len(by_type))
        has_surplus = len(by_type) >= 2 * _with_reserve(self.rules.positives)
        limits: dict[Split, int] = {
            "train": _with_reserve(training) if has_surplus else training,
            "validation": _with_reserve(self.rules.positives),
        }
        chosen: dict[Split, list[Candidate]] = {"train": [], "validation": []}
        for word in sorted(by_type, key=self._rank):
            options = [
                (split, candidate)
                for split, limit in limits.items()
                for candidate in by_type[word]
                if len(chosen[split]) < limit and self._may_join(candidate.segment.recording, split)
            ]
            spare = by_type[word]
            if options:
                split, candidate = options[0]
                chosen[split].append(candidate)
                self.recording_split[candidate.segment.recording] = split
                spare = [other for other in spare if other is not candidate]
            self._drop(spare, "another occurrence of its word is used, or its split is full")
        return [
            self._quota(chosen["train"], training, "train", "subword"),
            self._quota(chosen["validation"], self.rules.positives, "validation", "subword"),
        ]

    def _training_groups(self, sizes: Counter[str], wanted: float) -> set[str]:
        """Random groups up to `wanted` positives, never all of them if there are several.

        One that would take much of validation's share is used only if training is still short.
        """
        order = sorted(sizes, key=self._rank)
        chosen: set[str] = set()
        total, slack = 0, (sizes.total() - wanted) / 4
        for enough, most in ((wanted, wanted + slack), (0.75 * wanted, math.inf)):
            for group in order[:-1] or order:
                if group not in chosen and total < enough and total + sizes[group] <= most:
                    chosen.add(group)
                    total += sizes[group]
        return chosen

    def _may_join(self, recording: str, split: Split) -> bool:
        return self.splits_recordings or self.recording_split.get(recording, split) == split

    def _sizes(self, available: int) -> tuple[int, int]:
        training = min(self.rules.positives, int(TRAINING_SHARE * available))
        return training, min(self.rules.positives, available - training)

    def _quota(
        self,
        candidates: list[Candidate],
        size: int,
        split: Split,
        experiment: Experiment = "standalone",
    ) -> Quota[Item]:
        picks: list[tuple[Item, ...]] = []
        for candidate in candidates:
            if len(picks) == _with_reserve(size):
                self._drop([candidate], "more than the split or phrase needs")
            elif self._is_free(candidate, split):
                segment = candidate.segment
                self.sentence_split[candidate.sentence] = split
                if candidate.negative is None:
                    picks.append(
                        (Item(segment, *candidate.span, split, "phrase", candidate.phrase),)
                    )
                    continue
                self.recording_split[segment.recording] = split
                positive = Item(segment, *candidate.span, split, experiment, None, experiment)
                negative = Item(segment, *candidate.negative, split, "negative", None, experiment)
                picks.append((positive, negative))
        return Quota(picks, size)

    def _is_free(self, candidate: Candidate, split: Split) -> bool:
        if self.sentence_split.get(candidate.sentence, split) == split:
            return True
        self._drop([candidate], "its sentence is in another split")
        return False

    def _distinct(self, candidates: list[Candidate], in_id_order: bool = False) -> list[Candidate]:
        """In random order, without repeats.

        A sentence is no repeat when another speaker says it, or when it was recorded again on its
        own. Inside long recordings of unknown speakers, it may be one jingle played twice.
        """
        distinct: dict[tuple[str, Span, str | None], Candidate] = {}
        for candidate in sorted(
            candidates, key=lambda c: c.id if in_id_order else self._rank(c.id)
        ):
            segment = candidate.segment
            take = segment.id if segment.audio and segment.id == segment.recording else None
            key = (candidate.sentence, candidate.span, segment.speaker or take)
            if distinct.setdefault(key, candidate) is not candidate:
                self._drop([candidate], "duplicate sentence")
        return list(distinct.values())

    def _with_negatives(self, candidates: list[Candidate]) -> list[Candidate]:
        paired, taken = [], set()
        for candidate in candidates:
            segment = candidate.segment
            options = [
                span
                for span in word_spans(segment.text)
                if (word := segment.text[slice(*span)].lower()).isalpha()
                and self.rules.target not in word
                and span[1] <= (candidate.reach or span[1])
                and (segment.id, span) not in taken
            ]
            if not options:
                self._drop([candidate], "no other word to serve as its negative")
                continue
            negative = options[int(self._rank(f"negative {candidate.id}"), 16) % len(options)]
            taken.add((segment.id, negative))
            paired.append(Candidate(segment, candidate.span, negative=negative))
        return paired

    def _rank(self, name: str) -> str:
        return digest(self.rules.seed, name)

    def _drop(self, candidates: Iterable[Candidate], reason: str) -> None:
        self.ledger.drop_all((candidate.id for candidate in candidates), reason)


def _with_reserve(size: int) -> int:
    return size + max(_MIN_RESERVE, math.ceil(RESERVE_SHARE * size))


def _leakage_groups(candidates: list[Candidate]) -> list[str]:
    """Recordings. A text that is mostly one document has no voice to leak: it goes by sentence."""
    recordings = [candidate.segment.recording for candidate in candidates]
    is_text = all(candidate.segment.audio is None for candidate in candidates)
    if is_text and max(Counter(recordings).values(), default=0) > len(candidates) / 2:
        return [candidate.sentence for candidate in candidates]
    return recordings


def _is_compound(word: str, target: str, verbs: set[str]) -> bool:
    """As *setup* and *breakups* are. *Update* and *upset* stay: they do not spell a phrase."""
    stem = word.removesuffix("s")
    return stem.endswith(target) and len(verb := stem.removesuffix(target)) > 1 and verb in verbs
