"""Scores of held-out predictions, with intervals from a jackknife over the groups."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from speechprobe.analyses.layers.features import Codes, Floats
from speechprobe.analyses.layers.solvers import Classes, Outcome
from speechprobe.stats.estimates import ALPHA, degrees_of_freedom

# The jackknife takes groups to be independent, but any two in different folds each train the
# other's probe. That at most doubles the variance, and nearly does so where there is no signal.
_SHARED_TRAINING = 2


@dataclass(frozen=True)
class Score:
    """A score, and its value `without` each group in turn. Scores on the same groups subtract."""

    value: float
    without: Floats
    degrees: float  # of freedom
    share_of: int = 0  # the number of units, if it is a share of them or a difference of shares

    def __sub__(self, other: Self) -> Self:
        return replace(self, value=self.value - other.value, without=self.without - other.without)

    def interval(self, among: int = 1) -> tuple[float, float]:
        """A t interval, wide enough for all of `among` such intervals to hold at once."""
        error = np.sqrt(_SHARED_TRAINING * (len(self.without) - 1) * np.var(self.without))
        if count := self.share_of:
            # A few groups may happen to agree, which makes a share no surer than a binomial's.
            share = (abs(self.value) * count + 2) / (count + 4)
            error = max(error, np.sqrt(share * (1 - share) / (count + 4)))
        margin = error * stats.t.isf(ALPHA / 2 / among, self.degrees)
        return float(self.value - margin), float(self.value + margin)

    def is_positive(self, among: int = 1) -> bool:
        return self.interval(among)[0] > 0


def score(outcome: Outcome, predicted: NDArray[Any], groups: Codes) -> Score:
    """Accuracy, or R² about the mean of all the units."""
    if isinstance(outcome, Classes):
        found = _jackknife(groups, lambda count, right: right / count, predicted == outcome.values)
        return replace(found, share_of=len(groups))

    def r_squared(count: Floats, errors: Floats, total: Floats, squares: Floats) -> Floats:
        spread = squares - total**2 / count
        return np.asarray(1 - errors / np.where(spread > 1e-9 * squares, spread, np.nan))

    centred = outcome.values - outcome.values.mean()
    return _jackknife(groups, r_squared, (predicted - outcome.values) ** 2, centred, centred**2)


def baseline(outcome: Outcome, groups: Codes) -> Score:
    """The score of the best constant: the commonest class, or the mean, of the units scored.

    That of the training folds would flatter the probe, as a class is commonest there just when it
    is scarce in the held-out fold.
    """
    if isinstance(outcome, Classes):
        return score(outcome, np.array([np.bincount(outcome.values).argmax()]), groups)
    return _jackknife(groups, lambda count: 0 * count)


def description_length(bits: Floats, groups: Codes) -> Score:
    return _jackknife(groups, lambda count, total: len(bits) * total / count, bits)


def compression(bits: Floats, classes: int, groups: Codes) -> Score:
    """The length of the uniform code over that of the one given."""
    return _jackknife(groups, lambda count, total: count * np.log2(classes) / total, bits)


def _jackknife(groups: Codes, of_sums: Callable[..., Floats], *columns: NDArray[Any]) -> Score:
    """`of_sums` is given the number of units, and the sum of each column over them."""
    sizes = np.bincount(groups).astype(float)
    sums = [sizes, *(np.bincount(groups, column) for column in columns)]
    value, *without = of_sums(*(part.sum() - np.append(0, part) for part in sums))
    return Score(float(value), np.array(without), degrees_of_freedom(sizes))
