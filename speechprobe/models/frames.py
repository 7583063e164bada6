"""Which frames belong to a word, ordinarily and under each variant of the boundary analysis."""

import numpy as np

from corpora.io.clock import SAMPLE_RATE, to_samples
from corpora.io.files import digest
from corpora.passages import ORDINARY, Target

WINDOW_SAMPLES = 30 * SAMPLE_RATE
JITTER_SD = 0.02

_WINDOW_STEP = 10 * SAMPLE_RATE
_SHIFTS = {f"shift{ms:+d}ms": ms / 1000 for ms in (-40, -20, 0, 20, 40)}
_JITTERS = ("jitter1", "jitter2", "jitter3")

VARIANTS = (*_SHIFTS, *_JITTERS, "middle-frame", "last-frame")


def word_frames(
    target: Target, hop: int, frames: int, variant: str = ORDINARY, offset: int = 0
) -> range:
    """From the frame of the start up to the frame of the end, one at least.

    `hop` is the samples in a frame, and `offset` the sample at which the model's window begins.
    """
    moves = np.full(2, _SHIFTS.get(variant, 0.0))
    if variant in _JITTERS:
        moves = np.random.default_rng(int(digest(variant, target.id), 16)).normal(0, JITTER_SD, 2)
    first, stop = (
        (to_samples(time) + to_samples(move) - offset) // hop
        for time, move in zip((target.start, target.end), moves.tolist(), strict=True)
    )
    first = min(max(first, 0), frames - 1)
    stop = min(max(stop, first + 1), frames)
    if variant == "middle-frame":
        first = (first + stop - 1) // 2
        stop = first + 1
    return range(stop - 1 if variant == "last-frame" else first, stop)


def window_start(target: Target, length: int, hop: int) -> int:
    """The first sample of the 30 s in which a word is read.

    Windows start on a 10 s grid, so that neighbouring words share a forward pass while no
    word's window depends on which other words are read.
    """
    middle = (to_samples(target.start) + to_samples(target.end)) // 2
    centred = round((middle - WINDOW_SAMPLES / 2) / _WINDOW_STEP) * _WINDOW_STEP
    last = -((WINDOW_SAMPLES - length) // hop) * hop
    return max(0, min(centred // hop * hop, last))
