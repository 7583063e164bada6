"""Drawing training, validation and test items.

Every choice follows a seeded hash of the thing chosen, so the sample depends neither on the
order of the corpus nor on the number of workers.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import regex

from corpora.language.phrases import Phrase
from corpora.language.words import Span, word_spans
from corpora.ledger import Ledger
from corpora.units.quotas import Quota
from speechprobe.recipes.verb_particle.items.candidates import Candidate, Candidates
from speechprobe.recipes.verb_particle.items.rules import SamplingRules, with_reserve
from speechprobe.recipes.verb_particle.items.subwords import can_be_negative, is_compound
from speechprobe.recipes.verb_particle.items.table import Item, Role, Split
from speechprobe.recipes.verb_particle.settings import Experiment

TRAINING_SHARE = 0.8
COMPARED_SHARE = 0.25  # of the standalone uses, beside a pattern of one phrase

_LETTERS = regex.compile(r"[\p{L}\p{M} ]+")


@dataclass(frozen=True)
class Quotas:
    quotas: list[Quota[Item]]
    ledgers: list[Ledger]


def draw_sample(candidates: Candidates, rules: SamplingRules) -> Quotas:
    """A probe's positives and negatives, and the test items."""
    sampler, standalone, quotas = Sampler(rules), candidates.standalone, []
    if rules.pattern.is_one_phrase:
        compared, standalone = sampler.set_aside(standalone)
        quotas.append(compared)
    # Positives are the scarce kind, so they have first claim on a sentence.
    quotas += sampler.standalone(standalone) + sampler.phrases(candidates.matches)
    if rules.subwords:
        verbs = {match.phrase.split()[0] for match in candidates.matches if match.phrase}
        quotas += sampler.subwords(candidates.hosts, verbs)
    sampler.ledger.kept = sum(len(quota.picks) for quota in quotas)
    return Quotas(quotas, [sampler.ledger])


class Sampler:
    """Remembers which split each sentence and recording has gone to."""

    def __init__(self, rules: SamplingRules) -> None:
        self.rules = rules
        self.ledger = Ledger("sample", "words")
        self.sentence_split: dict[str, Split] = {}
        self.recording_split: dict[str, Split] = {}
        self.splits_recordings = False
        self.too_few = f"phrase has fewer than {rules.min_per_phrase} usable items"

    def drop(self, candidates: Iterable[Candidate], reason: str) -> None:
        self.ledger.drop_all((candidate.id for candidate in candidates), reason)

    def set_aside(self, standalone: list[Candidate]) -> tuple[Quota[Item], list[Candidate]]:
        """Standalone uses to score as the phrase's items are, and the rest for the probe."""
        ranked, size = self._distinct(standalone), self.rules.max_per_phrase
        count = min(with_reserve(size), int(COMPARED_SHARE * len(ranked)))
        alone = str(Phrase((), self.rules.pattern.parts.read))
        compared = [replace(candidate, phrase=alone) for candidate in ranked[:count]]
        return self._quota(compared, size, "test"), ranked[count:]

    def references(self, candidates: list[Candidate], fewest: int, most: int) -> Quota[Item]:
        """One word's uses outside the pattern."""
        picks = self._quota(self._distinct(candidates), most, "train", "reference").picks
        return Quota(picks, most, fewest, f"word has fewer than {fewest} usable references")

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
        for _, group in sorted(by_phrase.items()):
            if len(group) < minimum:
                self.drop(group, self.too_few)
            else:
                size = self.rules.max_per_phrase
                quota = self._quota(group, size, "test", "phrase")
                quotas.append(Quota(quota.picks, size, min(minimum, size), self.too_few))
        return quotas

    def subwords(self, candidates: list[Candidate], verbs: set[str]) -> list[Quota[Item]]:
        by_type = defaultdict(list)
        for candidate in self._with_negatives(self._distinct(candidates), self.rules.is_speech):
            word = self.rules.pattern.fold(candidate.word)
            if is_compound(word, self.rules.target, verbs):
                self.drop([candidate], "compound of a verb phrase")
            else:
                by_type[word].append(candidate)
        training, _ = self._sizes(len(by_type))
        has_surplus = len(by_type) >= 2 * with_reserve(self.rules.positives)
        limits: dict[Split, int] = {
            "train": with_reserve(training) if has_surplus else training,
            "validation": with_reserve(self.rules.positives),
        }
        chosen: dict[Split, list[Candidate]] = {"train": [], "validation": []}
        for word in sorted(by_type, key=self.rules.rank):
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
            self.drop(spare, "another occurrence of its word is used, or its split is full")
        return [
            self._quota(chosen["train"], training, "train", "subword"),
            self._quota(chosen["validation"], self.rules.positives, "validation", "subword"),
        ]

    def _training_groups(self, sizes: Counter[str], wanted: float) -> set[str]:
        """Random groups up to `wanted` positives, never all of them if there are several.

        One that would take much of validation's share is used only if training is still short.
        """
        order = sorted(sizes, key=self.rules.rank)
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
        self, candidates: list[Candidate], size: int, split: Split, role: Role = "standalone"
    ) -> Quota[Item]:
        experiment: Experiment = "subword" if role == "subword" else "standalone"
        picks: list[tuple[Item, ...]] = []
        for candidate in candidates:
            if len(picks) == with_reserve(size):
                self.drop([candidate], "more than the split or phrase needs")
            elif self._is_free(candidate, split):
                segment = candidate.segment
                self.sentence_split[candidate.sentence] = split
                phrase, count = candidate.phrase, candidate.word_count
                item = Item(segment, *candidate.span, split, role, phrase, experiment, count)
                if candidate.negative is None:
                    picks.append((item,))
                    continue
                self.recording_split[segment.recording] = split
                negative = Item(segment, *candidate.negative, split, "negative", None, experiment)
                picks.append((item, negative))
        return Quota(picks, size)

    def _is_free(self, candidate: Candidate, split: Split) -> bool:
        if self.sentence_split.get(candidate.sentence, split) == split:
            return True
        self.drop([candidate], "its sentence is in another split")
        return False

    def _distinct(self, candidates: list[Candidate], in_id_order: bool = False) -> list[Candidate]:
        """In random order, without repeats.

        A sentence is no repeat when another speaker says it, or when it was recorded again on its
        own. Inside long recordings of unknown speakers, it may be one jingle played twice.
        """
        distinct: dict[tuple[str, Span, str | None], Candidate] = {}
        for candidate in sorted(
            candidates, key=lambda c: c.id if in_id_order else self.rules.rank(c.id)
        ):
            segment = candidate.segment
            take = segment.id if segment.audio and segment.id == segment.recording else None
            key = (candidate.sentence, candidate.span, segment.speaker or take)
            if distinct.setdefault(key, candidate) is not candidate:
                self.drop([candidate], "duplicate sentence")
        return list(distinct.values())

    def _with_negatives(
        self, candidates: list[Candidate], by_phones: bool = False
    ) -> list[Candidate]:
        paired, taken, target = [], set(), self.rules.target
        for candidate in candidates:
            segment = candidate.segment
            options = [
                span
                for span in _runs(segment.text, len(self.rules.pattern.read))
                if (word := self.rules.pattern.fold(segment.text[slice(*span)]))
                and _LETTERS.fullmatch(word)
                and target not in word
                and (span[1] <= candidate.span[0] or candidate.span[1] <= span[0])
                and (not by_phones or can_be_negative(target, word))
                and span[1] <= (candidate.reach or span[1])
                and (segment.id, span) not in taken
            ]
            if not options:
                self.drop([candidate], "no other word to serve as its negative")
                continue
            negative = options[int(self.rules.rank(f"negative {candidate.id}"), 16) % len(options)]
            taken.add((segment.id, negative))
            paired.append(Candidate(segment, candidate.span, negative=negative))
        return paired


def _runs(text: str, length: int) -> list[Span]:
    """Each run of so many words, since a negative is as many words long as its positive."""
    words = word_spans(text)
    return [(first[0], last[1]) for first, last in zip(words, words[length - 1 :], strict=False)]


def _leakage_groups(candidates: list[Candidate]) -> list[str]:
    """Recordings. A text that is mostly one document has no voice to leak: it goes by sentence."""
    recordings = [candidate.segment.recording for candidate in candidates]
    is_text = all(candidate.segment.audio is None for candidate in candidates)
    if is_text and max(Counter(recordings).values(), default=0) > len(candidates) / 2:
        return [candidate.sentence for candidate in candidates]
    return recordings
