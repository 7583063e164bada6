"""An estimate with its uncertainty, in a form that can be scaled, averaged and subtracted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, special

ALPHA = 0.05

_SMALLEST_P = 1e-12


class Variance(NamedTuple):
    value: float
    df: float


@dataclass(frozen=True)
class Estimate:
    """A value, and each cluster's `influence` on it, whose squares sum to its sampling variance.

    Estimates are subtracted cluster by cluster, so noise that they share cancels, whether they
    share all their clusters or only some. `added` holds variances from independent sources.
    """

    value: float
    influence: pd.Series
    df: float
    added: tuple[Variance, ...] = ()

    @classmethod
    def normal(cls, value: float, sd: float) -> Self:
        """One whose error is known only as a standard deviation, such as a posterior's."""
        return cls(value, pd.Series([sd]), np.inf)

    @classmethod
    def mean(cls, estimates: Sequence[Self]) -> Self:
        total = estimates[0]
        for estimate in estimates[1:]:
            total += estimate
        return total * (1 / len(estimates))

    def __add__(self, other: Self) -> Self:
        return replace(
            self,
            value=self.value + other.value,
            influence=self.influence.add(other.influence, fill_value=0),
            df=min(self.df, other.df),
            added=self.added + other.added,
        )

    def __sub__(self, other: Self) -> Self:
        return self + other * -1

    def __mul__(self, factor: float) -> Self:
        added = tuple(Variance(value * factor**2, df) for value, df in self.added)
        return replace(
            self, value=self.value * factor, influence=self.influence * factor, added=added
        )

    def widened(self, repeats: ArrayLike, times: float = 1.0) -> Self:
        """With `times` the variance between these repeats added."""
        values = np.asarray(repeats)
        variance = Variance(times * float(values.var(ddof=1)), len(values) - 1)
        return replace(self, added=(*self.added, variance))

    @property
    def se(self) -> float:
        return float(np.sqrt(sum(variance.value for variance in self._variances)))

    def margin(self, alpha: float = ALPHA) -> float:
        """Half the interval's width. Each variance takes its own t quantile (Banerjee 1961).

        Welch's pooled degrees of freedom would be too many whenever a few repeats agree by chance.
        """
        values, dfs = np.transpose(self._variances)
        return float(np.sqrt(values @ special.stdtrit(dfs, alpha / 2) ** 2))

    @property
    def low(self) -> float:
        return self.value - self.margin()

    @property
    def high(self) -> float:
        return self.value + self.margin()

    @property
    def sign(self) -> int:
        """Zero unless the 95% interval lies wholly on one side of zero."""
        return int(np.sign(self.value)) if abs(self.value) > self.margin() else 0

    @property
    def p(self) -> float:
        """Two-sided: the level at which the interval just reaches zero."""

        def shortfall(log_alpha: float) -> float:
            return self.margin(np.exp(log_alpha)) - abs(self.value)

        if shortfall(0) >= 0:
            return 1.0
        if shortfall(np.log(_SMALLEST_P)) <= 0:
            return _SMALLEST_P
        return float(np.exp(optimize.brentq(shortfall, np.log(_SMALLEST_P), 0, xtol=1e-8)))

    @property
    def _variances(self) -> list[Variance]:
        return [Variance(float(np.square(self.influence.to_numpy()).sum()), self.df), *self.added]


def beyond_repeats(estimate: Estimate, repeats: Sequence[Estimate]) -> Estimate:
    """`estimate` less the mean of `repeats`, with a prediction interval.

    The question is whether it could be one more repeat, so the interval holds the whole variance
    between repeats and not only the error of their mean. One repeat cannot show that variance.
    """
    difference = estimate - Estimate.mean(repeats)
    if len(repeats) == 1:
        return difference
    return difference.widened([repeat.value for repeat in repeats], 1 + 1 / len(repeats))


def degrees_of_freedom(sizes: NDArray[np.floating]) -> float:
    """Those of groups of these sizes: fewer where a few hold most units (Kish 1965)."""
    return float(max(sizes.sum() ** 2 / np.square(sizes).sum() - 1, 1))
