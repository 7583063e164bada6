"""What slopes arise when groups swap their predictors."""

import numpy as np
import pandas as pd

from speechprobe.stats.formula import Design
from speechprobe.stats.mixed import Posterior

PERMUTATIONS = 1_999


def swap_between_groups(
    rows: pd.DataFrame, group: str, columns: list[str], seed: int
) -> pd.DataFrame:
    """The same rows, with each group given another's values of all the `columns`."""
    values = rows.groupby(group, observed=True)[columns].first()
    swapped = values.sample(frac=1, random_state=seed).set_axis(values.index)
    return rows.drop(columns=columns).join(swapped, on=group)[list(rows.columns)]


def permutation_test(design: Design, posterior: Posterior, group: str, seed: int) -> pd.DataFrame:
    """Weighted least squares on group means, which is the mixed model at its fitted variances."""
    groups = design.factors[group]
    sizes = np.bincount(groups)
    means = np.bincount(groups, design.outcome) / sizes
    matrix = np.column_stack([np.bincount(groups, column) / sizes for column in design.matrix.T])
    weights = 1 / (
        posterior.of(f"{group}_sd").mean() ** 2 + posterior.of("residual_sd").mean() ** 2 / sizes
    )

    rng = np.random.default_rng(seed)
    slopes, statistics = np.empty((2, PERMUTATIONS + 1, matrix.shape[1]))
    for index in range(PERMUTATIONS + 1):
        shuffled = rng.permutation(matrix) if index else matrix
        covariance = np.linalg.inv((shuffled.T * weights) @ shuffled)
        slopes[index] = covariance @ ((shuffled.T * weights) @ means)
        statistics[index] = np.abs(slopes[index]) / np.sqrt(covariance.diagonal())
    low, high = np.quantile(slopes[1:], [0.025, 0.975], axis=0)
    p = (statistics >= statistics[0]).mean(axis=0)
    table = {
        "term": design.terms,
        "observed": slopes[0],
        "null_q2.5": low,
        "null_q97.5": high,
        "p": p,
    }
    return pd.DataFrame(table).iloc[1:]
