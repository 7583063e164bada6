"""From the networks' scores to alignments. Nothing here needs torch or a device."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar

import numpy as np

from corpora.alignment import PAUSES, PHONES, WORDS, Alignment, Timed, Untimed
from corpora.errors import UnusableError
from corpora.language.sounds.spelling import Reading
from corpora.language.words import Span, word_spans
from speechprobe.align.pieces import Cut, cut_pieces
from speechprobe.align.scores import STEP_SECONDS, STEPS_PER_FRAME, Scores

TELLING_WORDS = 4  # fewer in a row can be found in any recording
MISMATCH = "transcript does not match the audio"
NOT_HEARD, NOT_TRUSTED = "word was not heard in the audio", "word's time cannot be trusted"

_DOUBT = 1  # letters that count as unheard, so that a match needs more than one
_LARGEST_SEARCH = 20_000_000  # letters times frames: three minutes of speech, or about 300 MB


@dataclass(frozen=True)
class Word:
    """A word of the text, and what the search made of it. `edges` are its phones', or its own."""

    span: Span
    readings: list[Reading]
    score: float = 0.0
    chance: float = 0.0  # the score of a decoy, where the method tries one
    is_trusted: bool = False
    phones: Sequence[str] = ()
    edges: Sequence[float] | None = None
    pauses: Sequence[float] = (0.0, 0.0)  # before and after

    @property
    def bounds(self) -> tuple[float, float] | None:
        return None if self.edges is None else (self.edges[0], self.edges[-1])


class Method(ABC):
    """A way to find words in a model's scores. It is small, and can be sent to another process."""

    has_phones: ClassVar[bool]
    unreadable: ClassVar[str]  # what is wrong with a word that has no reading

    @abstractmethod
    def readings(self, text: str, spans: Sequence[Span]) -> list[list[Reading]]:
        """The ways to read each word, in the model's letters."""

    @abstractmethod
    def cuts(self, scores: Scores, words: Sequence[Word]) -> Iterator[Cut]:
        """Places where a long recording can be cut, in order."""

    @abstractmethod
    def place(self, scores: Scores, words: Sequence[Word]) -> list[Word]:
        """The same words, with edges and pauses in steps wherever they were found."""

    @abstractmethod
    def mismatch(
        self, words: Sequence[Word], scores: Scores, stretch: tuple[float, float]
    ) -> float | None:
        """The words' score if it is too low for a transcript of that stretch of the audio."""

    def read_words(self, text: str) -> list[Word]:
        spans = word_spans(text)
        return [Word(*word) for word in zip(spans, self.readings(text, spans), strict=True)]


def align_text(text: str, scores: Scores, method: Method) -> Alignment:
    """Raises UnusableError if the text is not a transcript of what was heard."""
    if not (words := method.read_words(text)):
        raise UnusableError("transcript has no words")
    if not any(word.readings for word in words):
        raise UnusableError(f"transcript is {method.unreadable}")
    letters = sum(min((len("".join(way)) for way in word.readings), default=0) for word in words)
    if letters > len(scores.letters):
        detail = f"{len(words)} words in {scores.seconds:.2f} s"
        raise UnusableError("transcript is too long for its audio", detail)
    return to_alignment(search(scores, words, method), scores, method)


def search(scores: Scores, words: Sequence[Word], method: Method) -> list[Word]:
    """The same words, with their scores and their times in seconds wherever they were found."""
    if np.isnan(scores.letters).any():
        raise UnusableError("aligner's scores are not numbers", "try --dtype float32")
    found, latest = list(words), 0.0
    places = [place for place, word in enumerate(words) if word.readings]
    spoken = [words[place] for place in places]
    for piece in cut_pieces(len(scores.letters), len(spoken), method.cuts(scores, spoken)):
        wanted = spoken[piece.words.start : piece.words.stop]
        size = sum(len("".join(reading)) for word in wanted for reading in word.readings)
        if size * len(piece.frames) > _LARGEST_SEARCH:
            continue  # minutes in which no four words in a row were heard
        part = scores.between(piece.frames.start, piece.frames.stop)
        for index, word in zip(piece.words, method.place(part, wanted), strict=True):
            if index not in piece.kept:
                continue
            if word.edges is None:
                found[places[index]] = word
                continue
            offset = piece.frames.start * STEPS_PER_FRAME
            edges = [(edge + offset) * STEP_SECONDS for edge in word.edges]
            edges[0] = max(edges[0], latest)  # two pieces may differ about the edge they share
            if edges[1] - edges[0] > STEP_SECONDS:
                pauses, latest = [steps * STEP_SECONDS for steps in word.pauses], edges[-1]
                found[places[index]] = replace(word, edges=edges, pauses=pauses)
    return found


def to_alignment(
    words: Sequence[Word],
    scores: Scores,
    method: Method,
    stretch: tuple[float, float] | None = None,
) -> Alignment:
    """The trusted words, timed from the start of a stretch of the audio: by default, all of it.

    Raises UnusableError if they are not a transcript of that stretch.
    """
    start, end = stretch or (0.0, scores.seconds)
    if (match := method.mismatch(words, scores, (start, end))) is not None:
        raise UnusableError(MISMATCH, f"score {match:.2f}")
    duration = round(end - start, 7)
    timed, phones, untimed = [], [], []
    pauses: dict[tuple[float, float], Timed] = {}
    for word in words:
        score = round(word.score, 3)
        if not word.readings:
            untimed.append(Untimed(*word.span, f"word is {method.unreadable}"))
        elif word.edges is None:
            untimed.append(Untimed(*word.span, NOT_HEARD, score))
        elif not word.is_trusted:
            untimed.append(Untimed(*word.span, NOT_TRUSTED, score))
        else:
            around = [word.edges[0] - word.pauses[0], *word.edges, word.edges[-1] + word.pauses[1]]
            rounded = (round((time - start) * 1000) / 1000 for time in around)
            before, *edges, after = (min(max(time, 0.0), duration) for time in rounded)
            timed.append(Timed(*word.span, edges[0], edges[-1], score))
            phones += [
                Timed(*word.span, *times, score, phone)
                for phone, times in zip(word.phones, pairwise(edges), strict=method.has_phones)
            ]
            sides = zip(word.span, ((before, edges[0]), (edges[-1], after)), strict=True)
            pauses |= {(a, b): Timed(place, place, a, b) for place, (a, b) in sides if a < b}
    tiers = {WORDS: timed, **({PHONES: phones} if method.has_phones else {})}
    return Alignment(duration, tiers | {PAUSES: [*pauses.values()]}, untimed)


def mean_over_letters(words: Sequence[Word], values: Sequence[float]) -> float:
    """The mean of a value for each word, in which a long word counts for more."""
    lengths = [len("".join(word.readings[0])) if word.readings else 0 for word in words]
    return float(np.dot(values, lengths)) / (sum(lengths) + _DOUBT)
