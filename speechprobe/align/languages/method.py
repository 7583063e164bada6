"""Finding words by their letters, with edges a set way out from the first letter and the last."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from corpora.language.sounds.spelling import Reading, readings_in_context
from corpora.language.words import Span
from speechprobe.align.languages.alphabet import NOTHING, UNKNOWN, Alphabet
from speechprobe.align.letters import MISHEARD, LetterPath, find_letters
from speechprobe.align.pieces import Cut, cuts_among_letters
from speechprobe.align.scores import SEPARATOR, STEPS_PER_FRAME, Scores
from speechprobe.align.search import Method, Word, mean_over_letters

# In steps: how far words reach past their letters, as medians over the fitting readers' English.
_LAG, _LEAD, _TRAIL = 1.4, 3.6, 11.0
_SHORTEST_PAUSE = 20  # between two words' letters

_LIKE_LETTERS = ("aeiouy", "bp", "dt", "ckqgx", "fvw", "szcx", "jyi", "mn", "lr", "gh")
_ALIKE = {pair for kind in (*_LIKE_LETTERS, (NOTHING, SEPARATOR)) for pair in permutations(kind, 2)}


@dataclass(frozen=True)
class Leniency:
    """How far what the model hears may be from what is written."""

    temperature: float  # over 1, the model is taken to be less sure than it says
    alike: float  # the share of a letter's probability that like letters get too
    misheard: float  # the most that a frame can cost, in nats
    min_score: float  # of a word
    min_match: float  # of a transcript, above any decoy's
    needs_decoy: bool  # the text spelled backwards, which shows how much is found by chance


OWN_LANGUAGE = Leniency(1, 0, MISHEARD, min_score=0.5, min_match=0.45, needs_decoy=False)
OTHER_LANGUAGE = Leniency(2, 0.3, 4, min_score=0.17, min_match=0.09, needs_decoy=True)


@dataclass(frozen=True)
class ByLetters(Method):
    """A word's score is its letters' mean probability."""

    alphabet: Alphabet
    leniency: Leniency

    has_phones = False
    unreadable = "not in the aligner's letters"

    @classmethod
    def of_model(cls, folder: Path, language: str, is_romanised: bool = False) -> Self:
        """`is_romanised` says that the model was trained on another language."""
        leniency = OTHER_LANGUAGE if is_romanised else OWN_LANGUAGE
        return cls(Alphabet.of_model(folder, language), leniency)

    def readings(self, text: str, spans: Sequence[Span]) -> list[list[Reading]]:
        def spelled(ways: list[Reading]) -> list[Reading]:
            found = (tuple(map(self.alphabet.spell, way)) for way in ways)
            return list(dict.fromkeys(filter(all, found)))

        return [*map(spelled, readings_in_context(text, spans, self.alphabet.language))]

    def cuts(self, scores: Scores, words: Sequence[Word]) -> Iterator[Cut]:
        tokens = scores.letters.argmax(axis=1)
        names = np.array(self.alphabet.names)[tokens]
        is_new = (np.diff(tokens, prepend=-1) != 0) & ~np.isin(names, (NOTHING, SEPARATOR))
        written = ["".join(word.readings[0]) for word in words]
        heard, frames = "".join(names[is_new]), np.flatnonzero(is_new).tolist()
        yield from cuts_among_letters(written, heard, frames)

    def place(self, scores: Scores, words: Sequence[Word]) -> list[Word]:
        readings = [word.readings for word in words]
        written = {letter for ways in readings for way in ways for letter in "".join(way)}
        columns = {n: i for i, n in enumerate([NOTHING, SEPARATOR, UNKNOWN, *sorted(written)])}
        letters = self._pool(scores.letters, columns)
        misheard = self.leniency.misheard
        path = find_letters(letters, readings, columns, misheard)
        if self.leniency.needs_decoy:
            decoys = [[tuple(p[::-1] for p in way[::-1]) for way in ways] for ways in readings]
            by_chance = find_letters(letters, decoys[::-1], columns, misheard).words[::-1]
            chances = (spikes.score if spikes else 0 for spikes in by_chance)
            words = [replace(w, chance=chance) for w, chance in zip(words, chances, strict=True)]
        times = _edges(path, len(scores.sounds))
        return [
            replace(
                word,
                score=spikes.score,
                is_trusted=spikes.score >= self.leniency.min_score,
                edges=times[spikes.first_frame][1:3].tolist(),
                pauses=np.diff(times[spikes.first_frame])[::2].tolist(),
            )
            if spikes
            else word
            for word, spikes in zip(words, path.words, strict=True)
        ]

    def mismatch(
        self, words: Sequence[Word], scores: Scores, stretch: tuple[float, float]
    ) -> float | None:
        match = mean_over_letters(words, [word.score - word.chance for word in words])
        return match if match < self.leniency.min_match else None

    def _pool(self, letters: NDArray[np.float32], columns: dict[str, int]) -> NDArray[np.float32]:
        """Log-probabilities of (frame, column). Letters that are not written count as unknown."""
        names, alike = self.alphabet.names, self.leniency.alike
        shares = np.zeros((len(names), len(columns)), np.float32)
        if alike:
            shares += [[alike * ((name, column) in _ALIKE) for column in columns] for name in names]
        shares[range(len(names)), [columns.get(name, columns[UNKNOWN]) for name in names]] = 1
        if SEPARATOR not in names:
            shares[:, columns[SEPARATOR]] = shares[:, columns[NOTHING]]
        pooled = softmax(letters / self.leniency.temperature, axis=1) @ shares
        return np.asarray(np.log(pooled.clip(1e-20, 1)), np.float32)


def _edges(path: LetterPath, steps: int) -> dict[int, NDArray[np.float64]]:
    """By each word's first frame: the end of the speech before it, its edges, and the next start.

    Speech that is not written keeps its time, so that it is part of neither a word nor a pause.
    """
    spans = [(spikes.first_frame, spikes.end_frame) for spikes in path.words if spikes]
    ends, starts = [0, *(end for _, end in spans)], [*(first for first, _ in spans), steps]
    for end, start in zip(ends, starts, strict=True):
        strays = (np.flatnonzero(path.unwritten[end:start]) + end).tolist()
        if len(strays) > 1:  # one is more often a letter of the word, spelled another way
            spans.append((strays[0], strays[-1] + 1))
    spans.sort()
    letters = STEPS_PER_FRAME * np.array(spans, float).reshape(-1, 2)
    edges = letters + np.array([-_LEAD, _TRAIL])
    touches = letters[1:, 0] - letters[:-1, 1] < _SHORTEST_PAUSE
    middles = ((letters[1:, 0] + letters[:-1, 1]) / 2 - _LAG)[touches]
    edges[:-1, 1][touches] = edges[1:, 0][touches] = middles
    times = np.concatenate([[0], edges.clip(0, steps).ravel(), [steps]])
    return {first: times[2 * place : 2 * place + 4] for place, (first, _) in enumerate(spans)}
