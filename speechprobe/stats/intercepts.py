"""Integrating random intercepts out of a Gaussian model.

With V = I + sum of ratio_k Z_k Z_k', both the mixed model and the GAM need only M' V^-1 M and
log det V, where M is the design matrix with the outcome as its last column. The factor with the
most levels has a diagonal block, and its groups of one size act alike. So after one pass over
the rows, the cost no longer depends on their number.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


class RandomIntercepts:
    """The sums from which the likelihood follows at any variance ratios.

    `factors` number each row's level from 0. A row with weight w stands for w equal rows.
    """

    def __init__(
        self, columns: Floats, factors: Sequence[Codes], weights: Floats | None = None
    ) -> None:
        weights = np.ones(len(columns)) if weights is None else weights
        levels = [int(codes.max()) + 1 for codes in factors]
        self._largest = int(np.argmax(levels))
        others = [index for index in range(len(factors)) if index != self._largest]
        self._owners = np.repeat(others, [levels[index] for index in others]).astype(np.intp)

        weighing = sparse.diags_array(weights)
        members = (weighing @ _indicators(factors[self._largest])).T
        self.sizes: Floats = members.sum(axis=1)
        self.sums: Floats = members @ columns
        centred = columns - (self.sums / self.sizes[:, None])[factors[self._largest]]
        self.within: Floats = centred.T @ (weighing @ centred)
        sums = sparse.csr_array(self.sums)
        if others:
            crossed = sparse.hstack([_indicators(factors[index]) for index in others], format="csr")
            shared = members @ crossed
            among = (
                crossed.T @ weighing @ crossed
                - shared.T @ sparse.diags_array(1 / self.sizes) @ shared
            )
            mixed = crossed.T @ (weighing @ centred)
            self.within = np.block([[among.toarray(), mixed], [mixed.T, self.within]])
            sums = sparse.hstack([shared, sums], format="csr")

        self._distinct, self._repeats = np.unique(self.sizes, return_counts=True)
        alike = [sums[np.flatnonzero(self.sizes == size)] for size in self._distinct]
        self._between = np.stack([(group.T @ group).toarray().ravel() for group in alike])

    @property
    def crossed_levels(self) -> int:
        return len(self._owners)

    def at(self, ratios: Floats) -> tuple[Floats, Floats]:
        """M' V^-1 M and log det V, for each row of intercept-to-residual variance ratios."""
        inflation = 1 + ratios[:, self._largest, None] * self._distinct
        log_determinants = np.log(inflation) @ self._repeats
        shares = 1 / (self._distinct * inflation)
        if not self.crossed_levels:
            return self.within + (shares @ self._between).reshape(
                -1, *self.within.shape
            ), log_determinants

        size, products = self.crossed_levels, []
        for row, share in enumerate(shares):
            whole = self.within + (share @ self._between).reshape(self.within.shape)
            level_ratios = ratios[row, self._owners]
            whole[np.arange(size), np.arange(size)] += 1 / level_ratios
            factor = linalg.cholesky(whole[:size, :size], lower=True, check_finite=False)
            explained = linalg.solve_triangular(
                factor, whole[:size, size:], lower=True, check_finite=False
            )
            products.append(whole[size:, size:] - explained.T @ explained)
            log_determinants[row] += (
                2 * np.log(factor.diagonal()).sum() + np.log(level_ratios).sum()
            )
        return np.stack(products), log_determinants


def _indicators(codes: Codes) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
