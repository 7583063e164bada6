"""Each word's phones and their edges, searched for near the word's letters."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corpora.language.sounds.pronunciations import (
    FRICATIVES,
    GLIDES,
    NASALS,
    STOPS,
    VOWELS,
    Pronunciation,
    pronounce,
)
from corpora.language.sounds.spelling import Reading
from corpora.language.transcripts.vocabulary import HESITATION
from speechprobe.align.letters import LetterPath, Spikes
from speechprobe.align.paths import Graph, Window
from speechprobe.align.scores import FIRST_SOUND, PARTS, SILENCE, SOUND_COUNT, STEPS_PER_FRAME

OTHER_SPEECH = SOUND_COUNT

_KINDS = [  # the columns of like phones, as (phone, part)
    np.array([FIRST_SOUND[phone] for phone in kind])[:, None] + np.arange(PARTS)
    for kind in ((*VOWELS, *GLIDES), STOPS, FRICATIVES, NASALS)
]
_FIRM_SCORE, _LIKELY_SCORE = 0.6, 0.3  # firm letters hold their word in place

# In steps.
_REACH, _SLACK = 60, 2  # how far a word may lie from its own letters, and into its neighbours'
_NEAR = 8
_SHORTEST_PAUSE = 3
# Costs, in nats.
_MISHEARD, _ACCENT = 7.0, 2.5
_UNSPOKEN, _UNSPOKEN_FIRM = 18.0, 200.0
_UNSPOKEN_FILLER = -2.0  # it must earn its place, since "uh" fits into any neighbouring vowel
_HURRIED = 2.0  # for a phone of two steps, without its middle
_PAUSE, _OTHER = 2.0, 8.0
_OTHER_STEP, _OTHER_STEP_NEAR_UNWRITTEN = 3.0, 1.5


@dataclass(frozen=True)
class Placed:
    """A word's phones. `edges` has one entry more, and counts in steps."""

    phones: list[str]
    edges: list[float]
    fits: list[float]  # each phone's mean log-odds against the likeliest sound
    pauses: tuple[float, float]  # the steps of silence before it and after it


@dataclass(frozen=True)
class SoundPath:
    words: list[Placed | None]  # None for a word that was passed over
    sounds: NDArray[np.int64]  # at each step; OTHER_SPEECH where no written word is said
    clarity: NDArray[np.float32]  # at each step, the probability of the likeliest sound


def place_phones(
    sounds: NDArray[np.float16], words: Sequence[Sequence[Reading]], letters: LetterPath
) -> SoundPath:
    """`sounds` is (step, sound). The path may pass over words, and over unwritten speech."""
    odds = sounds.astype(np.float32)
    likeliest = odds.max(axis=1)
    odds = np.maximum(odds - likeliest[:, None], -_MISHEARD)
    unwritten = np.flatnonzero(letters.unwritten) * STEPS_PER_FRAME
    other = _other_speech(letters.words, unwritten, len(odds))
    scores = np.column_stack([_allow_accents(odds), other])

    graph = Graph()
    start = gap = _add_gap(graph, [])
    owners: dict[int, tuple[int, str]] = {}
    windows = _windows(letters.words, unwritten, len(scores))
    for index, (readings, spikes) in enumerate(zip(words, letters.words, strict=True)):
        ends = []
        for reading in [spikes.reading] if spikes else readings:
            parts = [part for word in reading for part in pronounce(word)]
            end, phones = _add_word(graph, gap, parts, windows[index])
            owners |= {state: (index, phone) for state, phone in phones.items()}
            ends.append(end)
        before, gap = gap, _add_gap(graph, ends)
        unspoken = _UNSPOKEN_FILLER if is_filler(readings[0]) else _UNSPOKEN
        graph.link(before, gap, _UNSPOKEN_FIRM if _is_firm(spikes) else unspoken)

    path = graph.best_path(scores, start, gap)
    columns = np.array(graph.columns)[path]
    odds = np.column_stack([odds, other])
    return SoundPath(
        _read_path(path, columns, odds, owners, len(words)), columns, np.exp(likeliest)
    )


def _allow_accents(odds: NDArray[np.float32]) -> NDArray[np.float32]:
    """Let a phone be said as another of its kind, at a cost."""
    scores = odds.T.copy()
    for columns in _KINDS:
        alike = scores[columns]
        scores[columns] = np.maximum(alike, alike.max(axis=0) - _ACCENT)
    return scores.T


def _other_speech(
    words: list[Spikes | None], unwritten: NDArray[np.int64], steps: int
) -> NDArray[np.float32]:
    """Its score at each step: high near unwritten letters, and low among a written word's."""
    scores = np.full(steps, -_OTHER_STEP, np.float32)
    for step in unwritten:
        scores[max(0, step - _NEAR) : step + _NEAR] = -_OTHER_STEP_NEAR_UNWRITTEN
    for spikes in words:
        if spikes and spikes.score >= _LIKELY_SCORE:
            scores[slice(*_steps(spikes))] = -_MISHEARD
    return scores


def _steps(spikes: Spikes) -> Window:
    return spikes.first_frame * STEPS_PER_FRAME, spikes.end_frame * STEPS_PER_FRAME


def _read_path(
    path: NDArray[np.int32],
    columns: NDArray[np.int64],
    scores: NDArray[np.float32],
    owners: dict[int, tuple[int, str]],
    word_count: int,
) -> list[Placed | None]:
    """Cut the path into runs, each of them a phone, a pause or other speech."""
    states, sounds = path.tolist(), columns.tolist()
    changes = np.flatnonzero(np.diff(columns, prepend=-1)).tolist()
    starts = [s for s in changes if sounds[s] in (SILENCE, OTHER_SPEECH) or states[s] in owners]
    cuts = np.array([*starts, len(path)])
    edges = _between_steps(scores, columns, cuts)
    sums = np.add.reduceat(scores[np.arange(len(path)), columns], starts)
    fits = (sums / np.diff(cuts)).tolist()
    silences = [0.0, *(np.diff(edges) * (columns[starts] == SILENCE)).tolist(), 0.0]
    runs: list[dict[int, str]] = [{} for _ in range(word_count)]
    for run, state in enumerate(path[starts].tolist()):
        if state in owners:
            word, phone = owners[state]
            runs[word][run] = phone

    def placed(phones: dict[int, str]) -> Placed:
        first, stop = min(phones), max(phones) + 1
        pauses = silences[first], silences[stop + 1]
        return Placed([*phones.values()], edges[first : stop + 1], fits[first:stop], pauses)

    return [placed(phones) if phones else None for phones in runs]


def is_filler(reading: Reading) -> bool:
    return all(re.fullmatch(HESITATION, part.lower()) for part in reading)


def _is_firm(spikes: Spikes | None) -> bool:
    return spikes is not None and spikes.score >= _FIRM_SCORE


def _windows(words: list[Spikes | None], unwritten: NDArray[np.int64], steps: int) -> list[Window]:
    """A firm word stays near its letters, and any other between the firm words around it."""
    firm = {
        index: _steps(spikes) for index, spikes in enumerate(words) if spikes and _is_firm(spikes)
    }
    places, spans = list(firm), [(0, 0), *firm.values(), (steps, steps)]
    inner = unwritten.tolist()
    strays = [0, *inner, steps]
    windows = []
    for index in range(len(words)):
        low = spans[bisect_left(places, index)][1]
        high = spans[bisect_right(places, index) + 1][0]
        if index in firm:
            first, end = firm[index]
            low = max(low, first - _REACH, strays[bisect_left(inner, first)] + STEPS_PER_FRAME)
            high = min(high, end + _REACH, strays[bisect_left(inner, end) + 1])
        windows.append((low - _SLACK, high + _SLACK))
    return windows


def _add_gap(graph: Graph, sources: list[int]) -> int:
    gap = graph.junction()
    for source in sources:
        graph.link(source, gap)
    pause = graph.state(SILENCE, gap, cost=_PAUSE)
    for _ in range(_SHORTEST_PAUSE - 1):
        pause = graph.state(SILENCE, pause)
    graph.link(pause, gap)
    graph.link(graph.state(OTHER_SPEECH, gap, cost=_OTHER), gap)
    return gap


def _add_word(
    graph: Graph, source: int, parts: Pronunciation, window: Window
) -> tuple[int, dict[int, str]]:
    """Returns the junction after the word, and the phone that each first state begins."""
    phones = {}
    for ways in parts:
        ends = []
        for way in ways:
            state = source
            for phone in way:
                first = graph.state(FIRST_SOUND[phone], state, window=window)
                middle = graph.state(FIRST_SOUND[phone] + 1, first, window=window)
                state = graph.state(FIRST_SOUND[phone] + 2, middle, window=window)
                graph.link(first, state, _HURRIED)
                phones[first] = phone
            ends.append(state)
        source = graph.junction()
        for end in ends:
            graph.link(end, source)
    return source, phones


def _between_steps(
    scores: NDArray[np.float32], columns: NDArray[np.int64], cuts: NDArray[np.int64]
) -> list[float]:
    """Move each inner cut, by under half a step, to where the two sounds are equally likely."""
    inner = cuts[1:-1]
    left, right = columns[inner - 1], columns[inner]
    before = (scores[inner - 1, left] - scores[inner - 1, right]).clip(1e-3)
    after = (scores[inner, right] - scores[inner, left]).clip(1e-3)
    moved = inner + 0.9 * (before / (before + after) - 0.5)
    return [float(cuts[0]), *moved.tolist(), float(cuts[-1])]
