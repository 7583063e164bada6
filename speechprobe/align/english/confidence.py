"""The probability that a word was spoken, with both edges within 100 ms of where we put them.

`scripts/fit_confidence.py` fits it, on transcripts with planted mistakes.
"""

from functools import cache
from itertools import pairwise
from math import log
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import expit

from speechprobe.align.english import CONFIDENCE_WEIGHTS
from speechprobe.align.english.boundaries import OTHER_SPEECH, SoundPath
from speechprobe.align.letters import LetterPath
from speechprobe.align.scores import SILENCE, STEPS_PER_FRAME

TOLERANCE = 0.1
_EDGE, _NEARBY, _FAR = 8, 15, 40  # steps
_POOR_FIT = -4.0


class _Track:
    """A value at each step, summed over any stretch at the cost of a subtraction."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._steps = len(values)
        self._sums: list[float] = [0, *values.cumsum(dtype=np.float64).tolist()]

    def sum(self, start: int, end: int) -> float:
        return self._sums[min(end, self._steps)] - self._sums[max(start, 0)]

    def mean(self, start: int, end: int) -> float:
        return self.sum(start, end) / (min(end, self._steps) - max(start, 0))


def evidence(letters: LetterPath, sounds: SoundPath) -> NDArray[np.float64]:
    """(word, feature), for the words that were placed. No feature says which word it is."""
    spelled = [spikes.score if spikes else 0 for spikes in letters.words]
    fit = [fmean(word.fits) if word else _POOR_FIT for word in sounds.words]
    is_stray = np.zeros(len(sounds.sounds))
    is_stray[np.flatnonzero(letters.unwritten) * STEPS_PER_FRAME] = 1
    is_other, is_speech = sounds.sounds == OTHER_SPEECH, sounds.sounds != SILENCE
    speech = max(1, int(is_speech.sum()))
    written_share = 1 - int(is_other.sum()) / speech
    mean_clarity = float(sounds.clarity[is_speech].sum()) / speech
    stray, other, quiet, clarity = map(_Track, (is_stray, is_other, ~is_speech, sounds.clarity))
    totals, others = (sum(spelled), sum(fit)), len(fit) - 1

    rows = []
    for index, (spikes, word) in enumerate(zip(letters.words, sounds.words, strict=True)):
        if word is None:
            continue
        start, end = round(word.edges[0]), round(word.edges[-1])
        lengths = [later - earlier for earlier, later in pairwise(word.edges)]
        row = [spelled[index], fit[index], min(word.fits), word.fits[0], word.fits[-1]]
        row += map(log, (len(lengths), fmean(lengths), max(lengths), lengths[0], lengths[-1]))
        row += [stray.sum(start, end) / len(lengths), written_share, 1 / len(fit)]
        row += [mean_clarity, clarity.mean(start, end + 1)]
        row += [clarity.mean(edge - _EDGE, edge + _EDGE) for edge in (start, end)]
        if spikes:
            reach = [spikes.first_frame * STEPS_PER_FRAME - start]
            reach += [end - spikes.end_frame * STEPS_PER_FRAME]
            row += [1, spikes.apartness, *(min(max(steps, -_NEARBY), _FAR) for steps in reach)]
        else:
            row += [0, 0, 0, 0]
        # How well the other words went tells a hard recording from a wrong word.
        for measure, total in zip((spelled, fit), totals, strict=True):
            row.append((total - measure[index]) / others if others else total)
        before, after = (start - _NEARBY, start), (end, end + _NEARBY)
        for side, neighbour in ((before, index - 1), (after, index + 1)):
            row += [other.sum(*side), quiet.sum(*side), stray.sum(*side)]
            is_word = 0 <= neighbour < len(fit)
            row += [1, spelled[neighbour], fit[neighbour]] if is_word else [0, 1, 0]
        rows.append(row)
    return np.array(rows, np.float64)


def confidences(letters: LetterPath, sounds: SoundPath) -> NDArray[np.float64]:
    """For each word; 0 for one that was not placed."""
    found = np.zeros(len(sounds.words))
    if placed := [index for index, word in enumerate(sounds.words) if word]:
        weights = _weights()
        hidden = np.tanh(evidence(letters, sounds) @ weights["inner"] + weights["inner_bias"])
        found[placed] = expit(hidden @ weights["outer"] + weights["outer_bias"])
    return found


@cache
def _weights() -> dict[str, NDArray[np.float64]]:
    return load_file(CONFIDENCE_WEIGHTS)
