"""Which of a transcript's words a CTC model heard, and at which frames.

The path may pass over a written word, and may spend frames on speech that is not written.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from corpora.language.sounds.spelling import Reading
from speechprobe.align.paths import Graph
from speechprobe.align.scores import BLANK, SEPARATOR

# Costs, in nats.
MISHEARD = 6.0  # the most for one frame, since the model is far too sure of its mistakes
_UNSPOKEN = 9.0
_UNWRITTEN, _UNWRITTEN_AT_EDGE, _UNWRITTEN_LETTER = 6.0, 3.0, 2.0
_WAIT_IN_WORD = 0.1
_LATER = 0.01  # of a phrase said twice and written once, the second is the one that was meant


@dataclass(frozen=True)
class Spikes:
    """The frames at which a word's letters are emitted. They lie inside the spoken word."""

    reading: Reading
    first_frame: int
    end_frame: int
    score: float  # the mean probability of the letters
    apartness: float  # the lower of the probabilities that a word ends before it and after it


@dataclass(frozen=True)
class LetterPath:
    words: list[Spikes | None]  # None for a word that was passed over
    unwritten: NDArray[np.bool_]  # frames with a letter that no written word accounts for


def find_letters(
    letters: NDArray[np.float32],
    words: Sequence[Sequence[Reading]],
    vocabulary: Mapping[str, int],
    misheard: float = MISHEARD,
) -> LetterPath:
    """`letters` is (frame, token), and each word is given as the ways to read it."""
    separator = vocabulary[SEPARATOR]
    likeliest = letters.argmax(axis=1)
    is_letter = (likeliest != BLANK) & (likeliest != separator)
    is_new = is_letter & (np.diff(likeliest, prepend=BLANK) != 0)
    scores = np.maximum(letters - letters.max(axis=1, keepdims=True), -misheard)
    wait, pause, other = range(scores.shape[1], scores.shape[1] + 3)
    resting = scores[:, [BLANK, separator]].max(axis=1)
    extra = [scores[:, BLANK] - _WAIT_IN_WORD, resting, -_UNWRITTEN_LETTER * is_new]
    scores = np.column_stack([scores, *extra])
    # One more frame ends the last word, even where the audio is cut off.
    closing = np.full(other + 1, -np.inf)
    closing[[separator, pause]] = 0
    scores = np.vstack([scores, closing], dtype=np.float32)

    graph = Graph()
    gaps = [graph.junction() for _ in range(len(words) + 1)]
    closers = [graph.state(separator) for _ in gaps]
    for index, (gap, closer) in enumerate(zip(gaps, closers, strict=True)):
        graph.link(closer, gap)
        graph.link(graph.state(pause, gap), gap)
        cost = _UNWRITTEN if 0 < index < len(words) else _UNWRITTEN_AT_EDGE
        graph.link(graph.state(other, gap, cost=cost + _LATER * index), closer)
    owners: dict[int, tuple[int, Reading]] = {}
    for index, readings in enumerate(words):
        graph.link(gaps[index], gaps[index + 1], _UNSPOKEN)
        for reading in readings:
            ends, last = [gaps[index]], None
            for token in (vocabulary[letter] for letter in SEPARATOR.join(reading)):
                # A doubled letter needs a blank in between.
                state = graph.state(token, *(ends[1:] if token == last else ends))
                ends, last = [state, graph.state(wait, state)], token
                owners[state] = index, reading
            for end in ends:
                graph.link(end, closers[index + 1])

    path = graph.best_path(scores, gaps[0], gaps[-1])[:-1]
    columns = np.array(graph.columns)[path]
    frames: list[list[int]] = [[] for _ in words]
    states, breaks, closing_states = path.tolist(), [], set(closers)
    for frame, state in enumerate(states):
        if state in owners:
            frames[owners[state][0]].append(frame)
        elif state in closing_states:
            breaks.append(frame)
    tokens = np.where(columns < wait, columns, BLANK)
    chances = np.exp(letters[np.arange(len(path)), tokens]).tolist()
    parting = [1.0, *(chances[frame] for frame in breaks), 1.0]

    def spikes(emitted: list[int]) -> Spikes:
        after = bisect_left(breaks, emitted[0]) + 1
        return Spikes(
            owners[states[emitted[0]]][1],
            emitted[0],
            emitted[-1] + 1,
            fmean([chances[frame] for frame in emitted]),
            min(parting[after - 1 : after + 1]),
        )

    found = [spikes(emitted) if emitted else None for emitted in frames]
    return LetterPath(found, is_letter & ((columns == other) | (columns == pause)))
