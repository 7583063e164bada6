"""The probability that a word was spoken, with both edges within 100 ms of where we put them.

`scripts/fit_confidence.py` fits it, on transcripts with planted mistakes.
"""

from functools import cache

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


def evidence(letters: LetterPath, sounds: SoundPath) -> NDArray[np.float64]:
    """(word, feature), for the words that were placed. No feature says which word it is."""
    spelled = np.array([spikes.score if spikes else 0 for spikes in letters.words])
    fit = np.array([word.fits.mean() if word else _POOR_FIT for word in sounds.words])
    stray = np.zeros(len(sounds.sounds))
    stray[np.flatnonzero(letters.unwritten) * STEPS_PER_FRAME] = 1
    other = sounds.sounds == OTHER_SPEECH
    quiet = sounds.sounds == SILENCE
    written_share = 1 - other.sum() / max(1, (~quiet).sum())
    clarity = sounds.clarity[~quiet].sum() / max(1, (~quiet).sum())

    rows = []
    for index, (spikes, word) in enumerate(zip(letters.words, sounds.words, strict=True)):
        if word is None:
            continue
        start, end = round(word.edges[0]), round(word.edges[-1])
        lengths = np.diff(word.edges)
        row = [spelled[index], fit[index], word.fits.min(), word.fits[0], word.fits[-1]]
        row += [*np.log([len(lengths), lengths.mean(), lengths.max(), lengths[0], lengths[-1]])]
        row += [stray[start:end].sum() / len(lengths), written_share, 1 / len(fit)]
        around = (sounds.clarity[max(0, edge - _EDGE) : edge + _EDGE] for edge in (start, end))
        row += [clarity, sounds.clarity[start : end + 1].mean(), *map(np.mean, around)]
        if spikes:
            reach = [spikes.first_frame * STEPS_PER_FRAME - start]
            reach += [end - spikes.end_frame * STEPS_PER_FRAME]
            row += [1, spikes.apartness, *np.clip(reach, -_NEARBY, _FAR)]
        else:
            row += [0, 0, 0, 0]
        # How well the other words went tells a hard recording from a wrong word.
        for measure in (spelled, fit):
            others = max(1, len(fit) - 1)
            row.append((measure.sum() - measure[index]) / others if len(fit) > 1 else measure[0])
        before, after = slice(max(0, start - _NEARBY), start), slice(end, end + _NEARBY)
        for side, neighbour in ((before, index - 1), (after, index + 1)):
            row += [other[side].sum(), quiet[side].sum(), stray[side].sum()]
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
