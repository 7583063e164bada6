"""Weighted least squares and ridge for many responses at once, fitted on training rows alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

PENALTIES = np.logspace(-3, 4, 15)  # for each unit of weight, on standardised vectors
_NEGLIGIBLE = 1e-10  # a final LayerNorm leaves one direction that holds only rounding error
_JITTER = 1e-8  # keeps a least-squares refit defined where the data no longer fix a direction


@dataclass(frozen=True)
class Rows:
    vectors: Floats  # (row, dimension)
    baseline: Floats  # (row, predictor), with a constant
    responses: Floats  # (row, region)
    weights: Floats

    def __getitem__(self, chosen: Mask) -> "Rows":
        return Rows(
            self.vectors[chosen],
            self.baseline[chosen],
            self.responses[chosen],
            self.weights[chosen],
        )

    @property
    def baseline_alone(self) -> "Rows":
        return replace(self, vectors=self.vectors[:, :0])


class Regression:
    """Responses regressed on a baseline, which is never penalised, and on standardised vectors.

    The predictors are rotated to orthogonal components, the baseline's first. That one
    decomposition serves every penalty and every refit. A penalty is a number, or one for each
    region, and zero gives least squares. Vectors of no dimensions give the baseline alone.
    """

    def __init__(self, training: Rows) -> None:
        root = np.sqrt(training.weights / training.weights.sum())[:, None]
        mean = root[:, 0] ** 2 @ training.vectors
        scale = np.linalg.norm(root * (training.vectors - mean), axis=0)
        self._scale = np.where(scale > 1e-9 * np.abs(mean), scale, np.inf)

        self._basis = linalg.orth(root * training.baseline)
        self._to_basis = np.linalg.lstsq(root * training.baseline, self._basis)[0]
        self._vector_trend = self._to_basis @ ((root * self._basis).T @ training.vectors)
        self._features = root * self._detrended(training)
        variances, self._directions = _principal_axes(self._features)

        self._responses = root * training.responses
        explained = self._basis.T @ self._responses
        residuals = self._responses - self._basis @ explained
        self._covariances = np.vstack(
            [explained, self._directions.T @ (self._features.T @ residuals)]
        )
        self._variances = np.concatenate([np.ones(len(explained)), variances])[:, None]
        self._is_penalised = np.arange(len(self._variances)) >= len(explained)

    def predict(self, rows: Rows, *penalties: Floats | float) -> Iterator[Floats]:
        """(row, region) predictions for each penalty."""
        components = self._components(rows)
        for penalty in penalties:
            yield components @ (self._covariances / self._penalised(penalty))

    def refit_without_rows(
        self, rows: Rows, penalties: Floats, omitted: Iterable[Mask]
    ) -> Iterator[Floats]:
        """For each set of training rows, the predictions for `rows` after a refit without them.

        The refit is exact, given the scaling and the penalties of the full fit.
        """
        components = self._components(rows)
        coefficients = self._covariances / self._penalised(penalties)
        errors = self._responses - self._training_components @ coefficients
        roots = [(np.sqrt(self._penalised(value)), at) for value, at in _distinct(penalties)]
        for is_omitted in omitted:
            lost, lost_errors = self._training_components[is_omitted], errors[is_omitted]
            change = np.empty_like(coefficients)
            for root, regions in roots:
                change[:, regions] = _influence(lost / root.T, lost_errors[:, regions]) / root
            yield components @ (coefficients - change)

    def refit_without_dimensions(
        self, rows: Rows, penalties: Floats, omitted: Iterable[Mask]
    ) -> Iterator[Floats]:
        """For each set of the vectors' dimensions, the predictions after a refit without them."""
        [predicted] = self.predict(rows, penalties)
        features = self._detrended(rows)
        components, variances = features @ self._directions, self._variances[self._is_penalised]
        slopes = self._directions @ (
            self._covariances[self._is_penalised] / (variances + penalties)
        )
        shares = [
            (variances / (variances + max(value, _JITTER)), at)
            for value, at in _distinct(penalties)
        ]
        for is_omitted in omitted:
            lost, change = self._directions[is_omitted], np.empty_like(predicted)
            # The lost dimensions' slopes go to zero, and the others make up what they can.
            for share, regions in shares:
                fitted = share * lost.T
                removed = np.linalg.solve(
                    np.eye(len(lost)) - lost @ fitted, slopes[is_omitted][:, regions]
                )
                change[:, regions] = features[:, is_omitted] @ removed - components @ (
                    fitted @ removed
                )
            yield predicted - change

    @cached_property
    def _training_components(self) -> Floats:
        return np.hstack([self._basis, self._features @ self._directions])

    def _penalised(self, penalty: Floats | float) -> Floats:
        return np.asarray(self._variances + np.where(self._is_penalised[:, None], penalty, 0))

    def _detrended(self, rows: Rows) -> Floats:
        return np.asarray((rows.vectors - rows.baseline @ self._vector_trend) / self._scale)

    def _components(self, rows: Rows) -> Floats:
        return np.hstack([rows.baseline @ self._to_basis, self._detrended(rows) @ self._directions])


def choose_penalties(rows: Rows, folds: NDArray[np.intp]) -> dict[int, Floats]:
    """For each fold, each region's penalty by cross-validation over the other folds."""
    labels = np.unique(folds).tolist()
    errors = {fold: np.zeros((len(PENALTIES), rows.responses.shape[1])) for fold in labels}
    # The fit without two folds is scored on each of them, to choose for the other.
    for pair in combinations(labels, 2):
        regression = Regression(rows[~np.isin(folds, pair)])
        for fold, other in (pair, pair[::-1]):
            held = rows[folds == other]
            for index, predicted in enumerate(regression.predict(held, *PENALTIES)):
                errors[fold][index] += held.weights @ (predicted - held.responses) ** 2
    return {fold: PENALTIES[errors[fold].argmin(axis=0)] for fold in labels}


def _principal_axes(features: Floats) -> tuple[Floats, Floats]:
    """The variances, and the (dimension, axis) directions, from the smaller Gram matrix."""
    is_wide = features.shape[0] < features.shape[1]
    variances, axes = np.linalg.eigh(features @ features.T if is_wide else features.T @ features)
    kept = variances > _NEGLIGIBLE * variances.max(initial=1)
    variances, axes = variances[kept], axes[:, kept]
    return variances, features.T @ axes / np.sqrt(variances) if is_wide else axes


def _distinct(penalties: Floats) -> Iterator[tuple[float, Mask]]:
    return ((value, penalties == value) for value in np.unique(penalties))


def _influence(rows: Floats, errors: Floats) -> Floats:
    """X'(I - XX')^-1 e: what whitened rows X with errors e add to the coefficients."""
    is_wide = rows.shape[0] < rows.shape[1]
    leverage = rows @ rows.T if is_wide else rows.T @ rows
    remaining = (1 + _JITTER) * np.eye(len(leverage)) - leverage
    if is_wide:
        return np.asarray(rows.T @ np.linalg.solve(remaining, errors))
    return np.asarray(np.linalg.solve(remaining, rows.T @ errors))
