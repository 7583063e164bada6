"""Ridge and multinomial logistic regression.

A fit minimises what scikit-learn's `Ridge(alpha=penalty)` or multinomial
`LogisticRegression(C=1 / penalty)` does after `StandardScaler`.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from corpora.errors import UnusableError
from speechprobe.analyses.layers.features import Codes, Fit, Floats, Training

# A fit stops when one more step promises less than this share of its loss.
EXACT, ROUGH = 1e-3, 1e-2  # the second is enough to compare penalties ten times apart

_MAX_STEPS = 1_000
_MEMORY = 8


@dataclass(frozen=True, eq=False)
class Numbers:
    """A numeric outcome, for ridge regression."""

    values: Floats
    penalties = tuple(np.logspace(6, -1, 15).tolist())

    def fit(self, training: Training, penalty: float, _start: Fit | None, _tolerance: float) -> Fit:
        values = self.values[training.rows]
        products = np.matmul(values - values.mean(), training.design, dtype=float)
        weights = linalg.cho_solve((training.factorised(penalty), False), products)
        return training.fit_of(weights[None], values.mean(keepdims=True))

    def losses(self, outputs: Floats, rows: Codes, _trained_on: int) -> Floats:
        return np.asarray((outputs[0] - self.values[rows]) ** 2)

    def predict(self, outputs: Floats) -> Floats:
        return np.asarray(outputs[0])


@dataclass(frozen=True, eq=False)
class Classes:
    """A categorical outcome, as codes below `count`, for logistic regression."""

    values: Codes
    count: int
    penalties = tuple(np.logspace(5, -1, 7).tolist())

    def fit(self, training: Training, penalty: float, start: Fit | None, tolerance: float) -> Fit:
        """Fit at a penalty, going on from `start`. A class that was never seen has no chance."""
        sizes = np.bincount(self.values[training.rows], minlength=self.count)
        present, codes = np.unique(self.values[training.rows], return_inverse=True)
        if start:
            weights, bias = training.weights_of(start)
            bias = bias.clip(bias[np.isfinite(bias)].min())
        else:
            weights = np.zeros((self.count, training.design.shape[1]), np.float32)
            bias = np.log(sizes.clip(1), dtype=np.float32)
        problem = _Softmax(training, codes, penalty, np.column_stack([weights, bias])[present])
        solved = problem.solve(tolerance)
        weights[present], bias[present] = solved[:, :-1], solved[:, -1]
        return training.fit_of(weights, np.where(sizes > 0, bias, np.float32(-np.inf)))

    def losses(self, outputs: Floats, rows: Codes, trained_on: int) -> Floats:
        """Bits, with Laplace's one more unit of each class, so that none is infinitely costly."""
        chances = _softmax(outputs)[self.values[rows], np.arange(len(rows))].astype(float)
        return np.asarray(-np.log2((trained_on * chances + 1) / (trained_on + self.count)))

    def predict(self, outputs: Floats) -> Codes:
        return np.asarray(outputs.argmax(axis=0))


Outcome = Numbers | Classes


def _softmax(logits: Floats) -> Floats:
    """Down each column of (class, row). Denormal chances would make every product slow."""
    chances = np.exp(np.maximum(logits - logits.max(axis=0), -30))
    return np.asarray(chances / chances.sum(axis=0))


class _Softmax:
    """L-BFGS, whose first guess at the Hessian is the features' own sums of products.

    `weights` is (class, column), with the bias last. A step costs two products with the design.
    """

    def __init__(self, training: Training, codes: Codes, penalty: float, weights: Floats) -> None:
        self._training, self._penalty = training, penalty
        self._truth = codes, np.arange(len(codes))
        self._weights, self._logits = weights, self._logits_of(weights)
        self._loss, self._chances = self._evaluate(self._weights, self._logits)

    def solve(self, tolerance: float) -> Floats:
        precondition = self._preconditioner()
        history: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
        gradient = self._gradient()
        for _ in range(_MAX_STEPS):
            direction = _descent(gradient, history, precondition)
            promise = -float(np.vdot(gradient, direction))
            if promise < tolerance * max(self._loss, 1):
                return self._weights
            step = self._move(direction, promise) * direction
            earlier, gradient = gradient, self._gradient()
            if np.vdot(step, gradient - earlier) > 0:
                history.append((step, gradient - earlier))
        raise UnusableError("the probe did not converge", f"after {_MAX_STEPS:,} steps")

    def _logits_of(self, weights: Floats) -> Floats:
        return np.asarray(weights[:, :-1] @ self._training.design.T + weights[:, -1:])

    def _evaluate(self, weights: Floats, logits: Floats) -> tuple[float, Floats]:
        chances = _softmax(logits)
        logs = logits[self._truth] - logits.max(axis=0) + np.log(chances.max(axis=0))
        size = np.square(weights[:, :-1]).sum(dtype=float)
        return float(self._penalty * size / 2 - logs.sum(dtype=float)), chances

    def _gradient(self) -> Floats:
        errors = self._chances.copy()
        errors[self._truth] -= 1
        slopes = errors @ self._training.design + self._penalty * self._weights[:, :-1]
        return np.column_stack([slopes, errors.sum(axis=1)])

    def _preconditioner(self) -> Callable[[Floats], Floats]:
        bend = max(float((self._chances * (1 - self._chances)).mean()), 1e-5)
        factor = self._training.factorised(self._penalty / bend).astype(np.float32)

        def precondition(gradient: Floats) -> Floats:
            slopes = linalg.cho_solve((factor, False), gradient[:, :-1].T, check_finite=False)
            biases = gradient[:, -1] / self._logits.shape[1]
            return np.asarray(np.column_stack([slopes.T, biases]) / bend)

        return precondition

    def _move(self, direction: Floats, promise: float) -> float:
        """Take Newton's step along a line, halved until the loss falls, and return its length."""
        change, along = self._logits_of(direction), direction[:, :-1]
        weighted = self._chances * change
        bend = np.vdot(weighted, change) - np.square(weighted.sum(axis=0)).sum()
        length = promise / max(float(bend + self._penalty * np.vdot(along, along)), promise / 100)
        for _ in range(40):
            weights, logits = self._weights + length * direction, self._logits + length * change
            loss, chances = self._evaluate(weights, logits)
            if loss <= self._loss:
                self._weights, self._logits, self._loss = weights, logits, loss
                self._chances = chances
                return length
            length /= 2
        return 0


def _descent(
    gradient: Floats,
    history: deque[tuple[Floats, Floats]],
    precondition: Callable[[Floats], Floats],
) -> Floats:
    """The two-loop recursion (Nocedal 1980), over pairs of a step and its change in gradient."""
    direction, shares = -gradient, []
    for step, turn in reversed(history):
        shares.append(np.vdot(step, direction) / np.vdot(step, turn))
        direction -= shares[-1] * turn
    direction = precondition(direction)
    if history:
        step, turn = history[-1]
        direction *= np.vdot(step, turn) / np.vdot(turn, precondition(turn))
    for (step, turn), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(turn, direction) / np.vdot(step, turn)) * step
    return direction
