"""95% intervals for r that allow for other texts, for refitting, and for other seeds.

Resampling held-out predictions is not enough, because each text also trains the other folds'
fits. So the intervals are jackknives whose every step refits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Estimate:
    """An r, and what it becomes when each group of texts, or of dimensions, is left out.

    The groups of texts depend only on the texts and the seed, so estimates can be paired.
    """

    r: float
    without_texts: list[float]
    without_dimensions: list[float]

    def __sub__(self, other: "Estimate") -> "Estimate":
        paired = np.subtract(self.without_texts, other.without_texts)
        return Estimate(self.r - other.r, paired.tolist(), [])


class Interval(NamedTuple):
    r: float
    low: float
    high: float


def interval(estimate: Estimate, seed_margin: float = 0) -> Interval:
    """The interval over texts, widened by an independent margin for seeds."""
    variance, freedom = _jackknife(estimate.without_texts)
    margin = float(np.hypot(_margin(variance, freedom), seed_margin))
    return Interval(estimate.r, estimate.r - margin, estimate.r + margin)


def mean_of_twins(twins: Sequence[Estimate]) -> Interval:
    """The r of an average untrained network."""
    return interval(_mean(twins), _seed_margin(twins) / np.sqrt(len(twins)))


def beyond_twins(trained: Estimate, twins: Sequence[Estimate]) -> Interval:
    """r less the twins' mean.

    The trained network began from a seed too, so this is a prediction interval: it excludes zero
    only if the network scores unlike one more twin.
    """
    return interval(trained - _mean(twins), _seed_margin(twins) * np.sqrt(1 + 1 / len(twins)))


def _mean(twins: Sequence[Estimate]) -> Estimate:
    refits = np.mean([twin.without_texts for twin in twins], axis=0)
    return Estimate(float(np.mean([twin.r for twin in twins])), refits.tolist(), [])


def _seed_margin(twins: Sequence[Estimate]) -> float:
    """How far one twin's r may lie from the mean of all seeds.

    An untrained network's dimensions are random draws, so a jackknife over them tells what
    another seed would do, even from one twin. Where twins differ by more than that, their
    variance is used, with Satterthwaite's degrees of freedom for the two parts.
    """
    variances, freedoms = np.array([_jackknife(twin.without_dimensions) for twin in twins]).T
    within, freedom = variances.mean(), freedoms.sum()
    between = float(np.var([twin.r for twin in twins], ddof=1)) if len(twins) > 1 else 0
    if between > within:
        freedom = between**2 / (within**2 / freedom + (between - within) ** 2 / (len(twins) - 1))
    return _margin(max(within, between), freedom)


def _jackknife(refits: Sequence[float]) -> tuple[float, int]:
    """The variance and its degrees of freedom. A refit with nothing left to score has no r."""
    known = np.array(refits)[np.isfinite(refits)]
    if len(known) < 2:
        return np.nan, 1
    return float((len(known) - 1) * known.var()), len(known) - 1


def _margin(variance: float, freedom: float) -> float:
    return float(stats.t.ppf(0.975, freedom) * np.sqrt(variance))
