"""Weighted least squares and ridge for many responses at once, fitted on training rows alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

PENALTIES = np.logspace(-3, 4, 15)  # for each unit of weight, on standardised vectors
_NEGLIGIBLE = 1e-10  # a final LayerNorm leaves one direction that holds only rounding error


@dataclass(frozen=True)
class Rows:
    vectors: Floats
    baseline: Floats  # with a constant
    responses: Floats  # (row, region)
    weights: Floats

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "Rows":
        return Rows(
            self.vectors[chosen],
            self.baseline[chosen],
            self.responses[chosen],
            self.weights[chosen],
        )


class Regression:
    """One decomposition serves every penalty. The baseline predictors are never penalised."""

    def __init__(self, training: Rows) -> None:
        root = np.sqrt(training.weights / training.weights.sum())[:, None]
        mean = root[:, 0] ** 2 @ training.vectors
        scale = np.linalg.norm(root * (training.vectors - mean), axis=0)
        self._scale = np.where(scale > 1e-9 * np.abs(mean), scale, np.inf)

        to_baseline = np.linalg.pinv(root * training.baseline) * root.T
        self._vector_trend = to_baseline @ training.vectors
        self._response_trend = to_baseline @ training.responses
        features = root * self._features(training)
        is_wide = features.shape[0] < features.shape[1]
        variances, directions = np.linalg.eigh(
            features @ features.T if is_wide else features.T @ features
        )
        kept = variances > _NEGLIGIBLE * max(variances[-1], 1)
        self._variances, directions = variances[kept], directions[:, kept]
        self._directions = (
            features.T @ directions / np.sqrt(self._variances) if is_wide else directions
        )
        residuals = root * (training.responses - self.from_baseline(training))
        self._covariances = self._directions.T @ (features.T @ residuals)

    def from_baseline(self, rows: Rows) -> Floats:
        return np.asarray(rows.baseline @ self._response_trend)

    def predict(self, rows: Rows, *penalties: Floats | float) -> Iterator[Floats]:
        """A penalty is a number, or one for each region; zero gives least squares."""
        components, baseline = self._features(rows) @ self._directions, self.from_baseline(rows)
        for penalty in penalties:
            yield baseline + components @ (self._covariances / (self._variances[:, None] + penalty))

    def _features(self, rows: Rows) -> Floats:
        return np.asarray((rows.vectors - rows.baseline @ self._vector_trend) / self._scale)


def choose_penalties(training: Rows, folds: NDArray[np.intp]) -> Floats:
    """Each region's penalty, by cross-validation over the training folds."""
    errors = np.zeros((len(PENALTIES), training.responses.shape[1]))
    for fold in np.unique(folds):
        held = training[folds == fold]
        for index, predicted in enumerate(
            Regression(training[folds != fold]).predict(held, *PENALTIES)
        ):
            errors[index] += held.weights @ (predicted - held.responses) ** 2
    return np.asarray(PENALTIES[errors.argmin(axis=0)])


def cross_predict(rows: Rows, folds: NDArray[np.intp], least_squares: bool) -> dict[str, Floats]:
    """Each row's prediction from the other folds, by estimator."""
    names = ["baseline", "ridge", *(["ols"] if least_squares else [])]
    predictions = {name: np.empty(rows.responses.shape) for name in names}
    for fold in np.unique(folds):
        is_held = folds == fold
        training, held = rows[~is_held], rows[is_held]
        regression, penalties = Regression(training), choose_penalties(training, folds[~is_held])
        estimates = [regression.from_baseline(held), *regression.predict(held, penalties, 0.0)]
        for name, estimate in zip(names, estimates, strict=False):
            predictions[name][is_held] = estimate
    return predictions
