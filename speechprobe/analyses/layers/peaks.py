"""Where a label's profile peaks, allowing for the best layer having been picked from many."""

from collections.abc import Mapping
from math import comb
from typing import NamedTuple

from speechprobe.analyses.layers.scores import Score


class Peak(NamedTuple):
    """The best layer. `tied` are those that cannot be told from it, itself among them.

    The peak is `credible` if it is above the baseline, and above one of the other layers at least.
    """

    layer: int
    value: float
    low: float
    high: float
    tied: list[int]
    above_baseline: bool
    above_acoustic: bool | None
    credible: bool


def find_peak(scores: Mapping[int, Score], baseline: Score, acoustic: Score | None) -> Peak:
    """Each test holds for all layers, or all pairs of them, at once (Bonferroni)."""
    layer, count = max(scores, key=lambda layer: scores[layer].value), len(scores)
    best, pairs = scores[layer], max(comb(count, 2), 1)
    tied = [other for other, score in scores.items() if not (best - score).is_positive(pairs)]
    is_above = (best - baseline).is_positive(count)
    beats_acoustic = (best - acoustic).is_positive(count) if acoustic else None
    credible = is_above and len(tied) < count
    return Peak(layer, best.value, *best.interval(count), tied, is_above, beats_acoustic, credible)
