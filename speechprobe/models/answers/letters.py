"""A CTC model's distribution over the next letter, summed over every alignment.

These are Graves's prefix probabilities. They need no word times, and give a CTC model the same kind
of answer as a decoder.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

Floats = NDArray[np.float64]

_NEVER = -1e4  # a log-probability that still has differences


def next_letters(
    frames: Floats, letters: Sequence[int], wanted: Sequence[int], blank: int, separator: int
) -> Floats:
    """Log-probabilities as (row, wanted position, vocabulary), given the letters before it.

    `frames` has log-probabilities as (row, frame, vocabulary). Separators that follow each other
    count as one, those before the first word as none, and the end of the audio as one.
    """
    closing = np.full_like(frames[:, :1], _NEVER)
    closing[..., separator] = 0
    frames = np.concatenate([frames, closing], axis=1)
    silent = frames[..., blank]
    between = np.logaddexp(silent, frames[..., separator])
    # Before each frame and after the last: the paths that have spelled the letters so far, and
    # of those the ones that have left the last letter, and so may repeat it.
    spelled = rested = np.pad(between.cumsum(axis=1), ((0, 0), (1, 0)))
    last, found, asked = separator, {}, set(wanted)
    for position, letter in enumerate(letters[: max(wanted) + 1]):
        if position in asked:
            following = logsumexp(spelled[:, :-1, None] + frames, axis=1)
            following[:, last] = logsumexp(rested[:, :-1] + frames[..., last], axis=1)
            following[:, blank] = -np.inf
            if last == separator:  # another one stands for the end of the transcript
                following[:, separator] = spelled[:, -1]
            found[position] = following - logsumexp(following, axis=1, keepdims=True)
        entering = (rested if letter == last else spelled)[:, :-1] + frames[..., letter]
        if letter == separator:
            spelled = rested = _staying(entering, between)
        else:
            held = _staying(entering, frames[..., letter])
            rested = _staying(held[:, :-1] + silent, silent)
            spelled = np.logaddexp(held, rested)
        last = letter
    return np.stack([found[position] for position in wanted], axis=1)


def _staying(entering: Floats, staying: Floats) -> Floats:
    """Solves p[t + 1] = entering[t] + p[t] staying[t] from p[0] = 0, in logarithms."""
    total = staying.cumsum(axis=1)
    after = total + np.logaddexp.accumulate(entering - total, axis=1)
    return np.pad(after, ((0, 0), (1, 0)), constant_values=-np.inf)
