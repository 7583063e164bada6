"""Many logistic regressions on the same features, solved together.

Each minimises what scikit-learn's `LogisticRegression(C=1)` does. Together they cost a few matrix
products a step, where one at a time each would stream the features through memory.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special

from corpora.errors import UnusableError

Floats = NDArray[np.floating]

_MAX_STEPS = 1_000
_REFRESH_AT = frozenset({0, 2, 4, 8, 16, 32})  # steps; the curvature settles early
_TOLERANCE = 1e-5  # the fall in the summed loss that one more step still promises


def fit_logistic_batch(
    features: Floats, labels: NDArray[np.bool_], counts: Floats | None = None
) -> tuple[Floats, Floats]:
    """The weights (dimension, fit) and biases (fit) for features (row, dimension).

    `labels` and `counts` broadcast to (row, fit). A row with count c stands for c equal rows.
    """
    if features.shape[1] > len(features):  # the weights lie in the span of the rows
        basis, triangle = np.linalg.qr(features.T)
        weights, biases = fit_logistic_batch(triangle.T, labels, counts)
        return basis @ weights, biases
    design = np.column_stack([features, np.ones(len(features))]).astype(np.float32)
    targets, repeats = np.broadcast_arrays(labels, 1 if counts is None else counts)
    solution = _conjugate_gradients(design, targets.astype(np.float32), repeats.astype(np.float32))
    return solution[:-1], solution[-1]


def _conjugate_gradients(design: Floats, targets: Floats, counts: Floats) -> Floats:
    """Polak and Ribière's method, with the fits' mean Hessian as their one preconditioner."""
    penalty = np.ones((design.shape[1], 1), np.float32)
    penalty[-1] = 0
    weights = np.zeros((design.shape[1], targets.shape[1]), np.float32)
    logits = np.zeros_like(targets)
    for step in range(_MAX_STEPS):
        chances = special.expit(logits)
        curvature = counts * chances * (1 - chances)
        gradient = design.T @ (counts * (chances - targets)) + penalty * weights
        if step in _REFRESH_AT:
            weighted = (design * np.sqrt(curvature.mean(axis=1, keepdims=True))).astype(np.float64)
            hessian = weighted.T @ weighted + np.diagflat(penalty)
            inverse = linalg.inv(hessian).astype(np.float32)
            direction, last_gradient = np.zeros_like(weights), gradient
            last_promise = np.ones(weights.shape[1], np.float32)
        descent = -inverse @ gradient
        promise = -(gradient * descent).sum(axis=0)
        if promise.max() < _TOLERANCE:
            return weights
        momentum = ((last_gradient - gradient) * descent).sum(axis=0) / last_promise
        direction = descent + momentum.clip(0) * direction
        last_gradient, last_promise = gradient, promise.clip(1e-20)

        change = design @ direction
        bend = (curvature * change**2).sum(axis=0) + (penalty * direction**2).sum(axis=0)
        length = -(gradient * direction).sum(axis=0) / bend.clip(1e-20)
        # Newton's step along the line, damped where it would move a logit far (Bach 2010).
        reach = np.abs(length * change).max(axis=0).clip(1e-6)
        length *= np.log1p(reach) / reach
        weights += length * direction
        logits += length * change
    raise UnusableError("the probes did not converge", f"after {_MAX_STEPS:,} steps")
