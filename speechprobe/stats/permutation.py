"""Tests that compare a statistic with its values under random rearrangements."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from speechprobe.stats.clustered import ClusteredRegression
from speechprobe.stats.intercepts import Floats

PERMUTATIONS = 1_999


@dataclass(frozen=True)
class RandomizationTest:
    """A two-sided p-value, its Monte Carlo standard error, and the null's middle 95% of values."""

    p: float
    error: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Floats, statistics: Floats | None = None) -> Self:
        """The first is the one observed. Values are ranked by size, or by their `statistics`."""
        sizes = np.abs(values if statistics is None else statistics)
        p = float(np.mean(sizes >= sizes[0] * (1 - 1e-9)))
        low, high = np.quantile(values[1:], [0.025, 0.975])
        return cls(p, float(np.sqrt(p * (1 - p) / (len(sizes) - 1))), float(low), float(high))


def flip_clusters(
    regression: ClusteredRegression, term: int, seed: int, permutations: int = PERMUTATIONS
) -> RandomizationTest:
    """Freedman and Lane's permutation test of one coefficient, with the cluster as the unit.

    Clusters of unequal size cannot change places, so each keeps or flips the sign of all its
    residuals under the model without the term (Winkler et al. 2014). The statistic is the
    cluster-robust t.
    """
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], (1 + permutations, regression.count))
    signs[0] = 1
    coefficients, errors = regression.with_flipped_residuals(term, signs)
    return RandomizationTest.of(coefficients, coefficients / errors)


def swap_between_groups(
    rows: pd.DataFrame, group: str, columns: list[str], seed: int
) -> pd.DataFrame:
    """The same rows, with each group given another's values of all the `columns`."""
    values = rows.groupby(group, observed=True)[columns].first()
    swapped = values.sample(frac=1, random_state=seed).set_axis(values.index)
    return rows.drop(columns=columns).join(swapped, on=group)[list(rows.columns)]
