"""Predictions for held-out folds, with each fold's penalty chosen without it.

The folds stand in a ring. A fold's penalty is the one that best predicts its two neighbours, each
from a fit that saw neither that neighbour nor the fold. So each such fit serves two folds.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from speechprobe.analyses.layers.features import Block, Codes, Fit, Floats, Training
from speechprobe.analyses.layers.solvers import EXACT, ROUGH, Outcome

_PAST_THE_BEST = 1.02


class PenaltyPath:
    """Fits from the strongest penalty down, each made from the last when it is first needed."""

    def __init__(self, training: Training, outcome: Outcome) -> None:
        self._training, self._outcome = training, outcome
        self._fits: list[Fit] = []

    def fit(self, step: int) -> Fit:
        for penalty in self._outcome.penalties[len(self._fits) : step + 1]:
            start = self._fits[-1] if self._fits else None
            self._fits.append(self._outcome.fit(self._training, penalty, start, ROUGH))
        return self._fits[step]

    def losses(self, step: int, held: Block) -> Floats:
        outputs = self.fit(step).outputs(held.features)
        return self._outcome.losses(outputs, held.rows, len(self._training.rows))


def best_step(outcome: Outcome, checks: Sequence[tuple[PenaltyPath, Block]]) -> int:
    """The penalty with the least loss on the blocks. Weaker ones are tried until that rises."""
    losses: list[float] = []
    for step in range(len(outcome.penalties)):
        losses.append(sum(path.losses(step, held).sum() for path, held in checks))
        if losses[-1] > _PAST_THE_BEST * min(losses):
            break
    return int(np.argmin(losses))


def held_out_predictions(
    features: Floats, outcomes: Sequence[Outcome], folds: Codes
) -> list[NDArray[Any]]:
    """For each outcome, what a linear probe that never saw a row's fold predicts for that row.

    `features` is (row, dimension), and `folds` numbers three or more folds from 0.
    """
    blocks = [Block(features, np.flatnonzero(folds == fold)) for fold in range(folds.max() + 1)]

    def without(*held: Block) -> Training:
        return Training([block for block in blocks if block not in held])

    def paths(*held: Block) -> list[PenaltyPath]:
        training = without(*held)
        return [PenaltyPath(training, outcome) for outcome in outcomes]

    predictions = [np.empty_like(outcome.values) for outcome in outcomes]
    wrapping = before = paths(blocks[-1], blocks[0])
    for fold, held in enumerate(blocks):
        previous, following = blocks[fold - 1], blocks[(fold + 1) % len(blocks)]
        after = wrapping if held is blocks[-1] else paths(held, following)
        training = without(held)
        for outcome, left, right, found in zip(outcomes, before, after, predictions, strict=True):
            step = best_step(outcome, [(left, previous), (right, following)])
            fit = outcome.fit(training, outcome.penalties[step], right.fit(step), EXACT)
            found[held.rows] = outcome.predict(fit.outputs(held.features))
        before = after
    return predictions


def estimator_predictions(
    estimator: Any, features: Floats, outcome: Outcome, folds: Codes
) -> NDArray[Any]:
    """The same from any scikit-learn estimator, which is given standardised features."""
    predicted = np.empty_like(outcome.values)
    for fold in range(folds.max() + 1):
        is_held = folds == fold
        fitted = make_pipeline(StandardScaler(), clone(estimator))
        fitted.fit(features[~is_held], outcome.values[~is_held])
        predicted[is_held] = np.ravel(fitted.predict(features[is_held]))
    return predicted
