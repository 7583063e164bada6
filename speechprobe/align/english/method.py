"""Finding English words by wav2vec2's letters, and their edges by their phones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from corpora.language.sounds.spelling import Reading, readings_in_context
from corpora.language.words import Span
from speechprobe.align.english.boundaries import is_filler, place_phones
from speechprobe.align.english.confidence import confidences
from speechprobe.align.letters import find_letters
from speechprobe.align.pieces import Cut, cuts_among_words
from speechprobe.align.scores import Scores
from speechprobe.align.search import TELLING_WORDS, Method, Word, mean_over_letters

MIN_CONFIDENCE = 0.5
MIN_MATCH = 0.45

_TELLING_TOKENS = 10


@dataclass(frozen=True)
class ByPhones(Method):
    vocabulary: Mapping[str, int]

    has_phones = True
    unreadable = "in another script"

    def readings(self, text: str, spans: Sequence[Span]) -> list[list[Reading]]:
        return readings_in_context(text, spans)

    def cuts(self, scores: Scores, words: Sequence[Word]) -> Iterator[Cut]:
        return cuts_among_words(scores, [word.readings[0] for word in words], self.vocabulary)

    def place(self, scores: Scores, words: Sequence[Word]) -> list[Word]:
        readings = [word.readings for word in words]
        letters = find_letters(scores.letters, readings, self.vocabulary)
        sounds = place_phones(scores.sounds, readings, letters)
        return [
            replace(
                word,
                score=score,
                is_trusted=score >= MIN_CONFIDENCE,
                phones=placed.phones,
                edges=placed.edges,
                pauses=placed.pauses,
            )
            if placed
            else word
            for word, placed, score in zip(
                words, sounds.words, confidences(letters, sounds).tolist(), strict=True
            )
        ]

    def mismatch(
        self, words: Sequence[Word], scores: Scores, stretch: tuple[float, float]
    ) -> float | None:
        """A filler that is not trusted does not count against a transcript."""
        counted = [
            w for w in words if w.readings and (w.is_trusted or not is_filler(w.readings[0]))
        ]
        match = mean_over_letters(counted, [word.score for word in counted])
        # A short turn is often not made out at all, which is no sign that it was not said.
        is_unclear = len(words) < TELLING_WORDS and scores.tokens_heard(*stretch) < _TELLING_TOKENS
        return None if match >= MIN_MATCH or is_unclear else match
