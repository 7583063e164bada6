"""From the networks' scores to alignments. Nothing here needs torch or a device."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from corpora.alignment import PAUSES, PHONES, WORDS, Alignment, Timed, Untimed
from corpora.errors import UnusableError
from corpora.io.clock import SAMPLE_RATE, to_samples
from corpora.language.spelling import Reading, readings_in_context
from corpora.language.words import Span, word_spans
from speechprobe.align.boundaries import is_filler, place_phones
from speechprobe.align.confidence import confidences
from speechprobe.align.letters import find_letters
from speechprobe.align.pieces import cut_pieces
from speechprobe.align.scores import FRAME_SAMPLES, STEP_SECONDS, STEPS_PER_FRAME, Scores

MIN_CONFIDENCE = 0.5
MIN_MATCH = 0.45
TELLING_WORDS = 4  # fewer in a row can be found in any recording
MISMATCH = "transcript does not match the audio"
NOT_HEARD, NOT_TRUSTED = "word was not heard in the audio", "word's time cannot be trusted"
OTHER_SCRIPT = "word is in another script"

_TELLING_TOKENS = 10
_DOUBT = 1  # letters that count as unheard, so that a match needs more than one
_LARGEST_SEARCH = 20_000_000  # letters times frames: three minutes of speech, or about 300 MB


@dataclass(frozen=True)
class Word:
    """A word of the text, and what the search made of it. `edges` are its phones', in seconds."""

    span: Span
    readings: list[Reading]
    confidence: float = 0.0
    phones: Sequence[str] = ()
    edges: NDArray[np.float64] | None = None
    pauses: Sequence[float] = (0.0, 0.0)  # before and after

    @property
    def is_trusted(self) -> bool:
        return self.confidence >= MIN_CONFIDENCE


def read_words(text: str) -> list[Word]:
    spans = word_spans(text)
    return [Word(*word) for word in zip(spans, readings_in_context(text, spans), strict=True)]


def align_text(text: str, scores: Scores, vocabulary: Mapping[str, int]) -> Alignment:
    """Raises UnusableError if the text is not a transcript of what was heard."""
    words = read_words(text)
    check_alignable(words, to_samples(scores.seconds))
    return to_alignment(search(scores, words, vocabulary), scores)


def check_alignable(words: Sequence[Word], sample_count: int) -> None:
    """Refuse what needs no search."""
    if not words:
        raise UnusableError("transcript has no words")
    if not any(word.readings for word in words):
        raise UnusableError("transcript is in another script")
    letters = sum(min((len("".join(way)) for way in word.readings), default=0) for word in words)
    if letters > sample_count // FRAME_SAMPLES:
        detail = f"{len(words)} words in {sample_count / SAMPLE_RATE:.2f} s"
        raise UnusableError("transcript is too long for its audio", detail)


def search(scores: Scores, words: Sequence[Word], vocabulary: Mapping[str, int]) -> list[Word]:
    """The same words, with their phones, edges and confidence wherever they were found."""
    found, latest = list(words), 0.0
    spoken = [index for index, word in enumerate(words) if word.readings]
    readings = [words[index].readings for index in spoken]
    for piece in cut_pieces(scores, readings, vocabulary):
        wanted = readings[piece.words.start : piece.words.stop]
        size = sum(len("".join(reading)) for ways in wanted for reading in ways)
        if size * len(piece.frames) > _LARGEST_SEARCH:
            continue  # minutes in which no four words in a row were heard
        part = scores.between(piece.frames.start, piece.frames.stop)
        letters = find_letters(part.letters, wanted, vocabulary)
        sounds = place_phones(part.sounds, wanted, letters)
        for index, placed, confidence in zip(
            piece.words, sounds.words, confidences(letters, sounds), strict=True
        ):
            if index not in piece.kept or placed is None:
                continue
            edges = (placed.edges + piece.frames.start * STEPS_PER_FRAME) * STEP_SECONDS
            edges[0] = max(edges[0], latest)  # two pieces may differ about the edge they share
            if edges[1] - edges[0] > STEP_SECONDS:
                word, latest = words[spoken[index]], edges[-1]
                pauses = [steps * STEP_SECONDS for steps in placed.pauses]
                found[spoken[index]] = Word(
                    word.span, word.readings, float(confidence), placed.phones, edges, pauses
                )
    return found


def to_alignment(
    words: Sequence[Word], scores: Scores, stretch: tuple[float, float] | None = None
) -> Alignment:
    """The trusted words, timed from the start of a stretch of the audio: by default, all of it.

    Raises UnusableError if they are not a transcript of that stretch.
    """
    start, end = stretch or (0.0, scores.seconds)
    match = _match(words)
    # A short turn is often not made out at all, which is no sign that it was not said.
    is_unclear = len(words) < TELLING_WORDS and scores.tokens_heard(start, end) < _TELLING_TOKENS
    if match < MIN_MATCH and not is_unclear:
        raise UnusableError(MISMATCH, f"score {match:.2f}")
    duration = round(end - start, 7)
    timed, phones, untimed = [], [], []
    pauses: dict[tuple[float, float], Timed] = {}
    for word in words:
        score = round(word.confidence, 3)
        if not word.readings:
            untimed.append(Untimed(*word.span, OTHER_SCRIPT))
        elif word.edges is None:
            untimed.append(Untimed(*word.span, NOT_HEARD, score))
        elif not word.is_trusted:
            untimed.append(Untimed(*word.span, NOT_TRUSTED, score))
        else:
            around = [word.edges[0] - word.pauses[0], *word.edges, word.edges[-1] + word.pauses[1]]
            before, *edges, after = np.subtract(around, start).round(3).clip(0, duration).tolist()
            timed.append(Timed(*word.span, edges[0], edges[-1], score))
            phones += [
                Timed(*word.span, *times, score, phone)
                for phone, times in zip(word.phones, pairwise(edges), strict=True)
            ]
            sides = zip(word.span, ((before, edges[0]), (edges[-1], after)), strict=True)
            pauses |= {(a, b): Timed(place, place, a, b) for place, (a, b) in sides if a < b}
    return Alignment(duration, {WORDS: timed, PHONES: phones, PAUSES: [*pauses.values()]}, untimed)


def _match(words: Sequence[Word]) -> float:
    """The mean confidence over letters. A filler that is not trusted is left out."""
    total, letters = 0.0, _DOUBT
    for word in words:
        if word.readings and (word.is_trusted or not is_filler(word.readings[0])):
            length = len("".join(word.readings[0]))
            total, letters = total + word.confidence * length, letters + length
    return total / letters
