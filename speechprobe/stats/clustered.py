"""Regression whose errors allow for any dependence within clusters.

Rows lie in groups, and groups in clusters. The coefficients are those of the mixed model with an
intercept for each group, by REML. Their errors are cluster-robust, with Bell and McCaffrey's
(2002) small-sample correction (CR2) and Satterthwaite's degrees of freedom.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, optimize

from corpora.errors import UnusableError
from speechprobe.stats.estimates import Estimate
from speechprobe.stats.intercepts import Codes, Floats, RandomIntercepts

_LOG_RATIO_BOUNDS = (-12.0, 12.0)
_TOLERANCE = 1e-8


class ClusteredRegression:
    """A fit with an intercept for each group, and errors clustered above those.

    `matrix` is (row, term). `groups` number rows from 0, and `clusters` name each row's. The rows
    are weighted to suit `outcome`; `estimate` and `group_weights` then serve any outcome.
    """

    def __init__(self, matrix: Floats, outcome: Floats, groups: Codes, clusters: ArrayLike) -> None:
        self._outcome, self._groups, self._sizes = outcome, groups, np.bincount(groups)
        self._clusters, self._names = pd.factorize(np.asarray(clusters), sort=True)
        self.count = len(self._names)
        if len(np.unique(groups * self.count + self._clusters)) > len(self._sizes):
            raise UnusableError("a group lies in more than one cluster")
        if self.count <= matrix.shape[1]:
            raise UnusableError("there are no more clusters than terms")
        if np.linalg.matrix_rank(matrix, rtol=_TOLERANCE) < matrix.shape[1]:
            raise UnusableError("predictors are collinear")
        self._ratio = _variance_ratio(matrix, outcome, groups)

        whitened = np.column_stack([self._whiten(column) for column in matrix.T])
        self._basis, triangle = np.linalg.qr(whitened)
        self._contrasts = linalg.solve_triangular(triangle, np.eye(len(triangle)))
        # CR2 rescales a cluster's residuals by (I - QQ')^-1/2. Acting on Q, that equals the
        # (term, term) matrix (I - Q'Q)^-1/2, so a cluster's size costs nothing.
        self._leverages = np.stack([self._by_cluster(column) for column in self._basis.T], axis=1)
        values, vectors = np.linalg.eigh(self._leverages)
        stretch = np.where(values < 1 - _TOLERANCE, np.maximum(1 - values, _TOLERANCE) ** -0.5, 0)
        self._corrections = (vectors * stretch[:, None, :]) @ vectors.transpose(0, 2, 1)

    def estimate(self, term: int, outcome: Floats | None = None) -> Estimate:
        """The coefficient of one column of the matrix."""
        whitened = self._whiten(self._outcome if outcome is None else outcome)
        projected = self._basis.T @ whitened
        corrected, levered = self._score_weights(term)
        influence = (corrected * self._by_cluster(whitened)).sum(axis=1) - levered @ projected

        total, fitted = (levered * corrected).sum(axis=1), (levered**2).sum(axis=1)
        squares = (total**2 - 2 * total * fitted).sum() + ((levered.T @ levered) ** 2).sum()
        return Estimate(
            float(self._contrasts[term] @ projected),
            pd.Series(influence, self._names),
            df=float((total - fitted).sum() ** 2 / squares),
        )

    def with_flipped_residuals(self, term: int, signs: Floats) -> tuple[Floats, Floats]:
        """The coefficient and its error for each row of `signs` (draw, cluster).

        The signs multiply each cluster's residuals under the model that lacks the term.
        """
        whitened, contrast = self._whiten(self._outcome), self._contrasts[term]
        projected = self._basis.T @ whitened
        without_term = projected - contrast * (contrast @ projected) / (contrast @ contrast)
        scores = self._by_cluster(whitened - self._basis @ without_term)
        corrected, levered = self._score_weights(term)
        refitted = signs @ scores
        influence = signs * (corrected * scores).sum(axis=1) - refitted @ levered.T
        return refitted @ contrast, np.linalg.norm(influence, axis=1)

    def group_weights(self, term: int) -> Floats:
        """The coefficient is these times the groups' means, if no predictor varies in a group."""
        row_weights = self._whiten(self._basis @ self._contrasts[term])
        return np.asarray(np.bincount(self._groups, row_weights))

    def _whiten(self, values: Floats) -> Floats:
        """Takes out as much of each group's mean as leaves its rows uncorrelated."""
        means = np.bincount(self._groups, values) / self._sizes
        share = 1 - (1 + self._ratio * self._sizes) ** -0.5
        return np.asarray(values - (share * means)[self._groups])

    def _by_cluster(self, values: Floats) -> Floats:
        """Q' values within each cluster, as (cluster, term)."""
        return np.column_stack([np.bincount(self._clusters, q * values) for q in self._basis.T])

    def _score_weights(self, term: int) -> tuple[Floats, Floats]:
        """A term's corrected contrast in each cluster, and that times the cluster's leverage."""
        corrected = self._corrections @ self._contrasts[term]
        return corrected, np.einsum("cij,cj->ci", self._leverages, corrected)


def _variance_ratio(matrix: Floats, outcome: Floats, groups: Codes) -> float:
    """The variance between groups over that within them, by REML."""
    standard = (outcome - outcome.mean()) / outcome.std()
    intercepts = RandomIntercepts(np.column_stack([matrix, standard]), [groups])
    freedom = len(outcome) - matrix.shape[1]

    def deviance(log_ratio: float) -> float:
        [products], [log_determinant] = intercepts.at(np.exp([[log_ratio]]))
        pivots = np.log(np.linalg.cholesky(products).diagonal())
        return float(log_determinant + 2 * pivots[:-1].sum() + 2 * freedom * pivots[-1])

    try:
        return float(np.exp(optimize.minimize_scalar(deviance, bounds=_LOG_RATIO_BOUNDS).x))
    except np.linalg.LinAlgError as error:
        raise UnusableError("the predictors leave no residual") from error
