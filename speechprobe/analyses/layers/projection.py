"""Held-out units on the plane that best shows a label, as found from the other units."""

import numpy as np
from scipy import linalg
from sklearn.utils.extmath import randomized_svd

from speechprobe.analyses.layers.features import Block, Codes, Floats, Training
from speechprobe.analyses.layers.solvers import Classes
from speechprobe.analyses.layers.tasks import Task

MOST_SHOWN = 1_500


def project(features: Floats, task: Task) -> tuple[Codes, Floats]:
    """The rows of a third or so of the folds, and their places as (row, 2).

    The axes are those along which a strongly penalised regression of the label varies most. A
    number or two classes give only one, and then the second is the first principal component.
    """
    is_shown = task.folds < round((task.folds.max() + 1) / 3)
    training = Training([Block(features, np.flatnonzero(~is_shown))])
    values = task.outcome.values[training.rows]
    is_classes = isinstance(task.outcome, Classes)
    targets = np.eye(len(task.classes))[values] if is_classes else values[:, None] - values.mean()
    factor = training.factorised(len(values))
    weights = linalg.cho_solve((factor, False), training.design.T @ targets)
    turns = np.linalg.svd(training.design @ weights, full_matrices=False).Vh
    axes = turns[:2] @ weights.T
    if len(task.classes) < 3:
        component = randomized_svd(training.design, 1, random_state=0)[2]
        axes = np.vstack([weights[:, -1], component])
    rows = np.flatnonzero(is_shown)[:MOST_SHOWN]
    return rows, training.fit_of(axes, np.zeros(2)).outputs(features[rows]).T
