"""Erasing a label's linear trace with LEACE (Belrose et al. 2023), and its random baseline."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from concept_erasure import LeaceEraser
from numpy.typing import NDArray

from corpora.errors import InputError

FOLDS = 5

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Eraser:
    """Takes `(states - mean) @ reads @ writes` from states. `reads` is (dimension, rank)."""

    mean: Vectors
    reads: Vectors
    writes: Vectors

    @property
    def rank(self) -> int:
        return len(self.writes)

    def __call__(self, states: Vectors) -> Vectors:
        return np.asarray(states - (states - self.mean) @ self.reads @ self.writes)


def fit_eraser(vectors: Vectors, labels: pd.Series) -> Eraser:
    """The least change after which no linear function of `vectors` covaries with the labels."""
    if pd.api.types.is_numeric_dtype(labels):
        concept = ((labels := labels.astype(float)) - labels.mean()).to_frame() / labels.std()
    else:
        concept = pd.get_dummies(labels.astype(str))
    fitted = LeaceEraser.fit(
        torch.tensor(vectors, dtype=torch.float64),
        torch.tensor(concept.to_numpy(float)),
        constrain_cov_trace=False,  # which would give up erasing all of the label
        svd_tol=1e-6,
    )
    writes, reads = fitted.proj_left.T.numpy(), fitted.proj_right.T.numpy()
    used = writes.any(axis=1)
    return Eraser(
        vectors.mean(axis=0), *(m.astype(np.float32) for m in (reads[:, used], writes[used]))
    )


def random_eraser(like: Eraser, rng: np.random.Generator) -> Eraser:
    """One that removes a random subspace of the same rank."""
    basis = np.linalg.qr(rng.standard_normal(like.reads.shape))[0].astype(np.float32)
    return Eraser(like.mean, basis, basis.T)


def assign_folds(labels: pd.Series, groups: pd.Series, seed: int) -> NDArray[np.intp]:
    """Each unit's fold. A fold has whole groups, and its eraser is fitted on all the others."""
    codes, names = pd.factorize(groups, sort=True)
    folds = np.asarray(np.random.default_rng(seed).permutation(len(names))[codes] % FOLDS)
    if not len(folds) or any(labels[folds != fold].nunique() < 2 for fold in set(folds)):
        raise InputError(
            f"With whole groups of '{groups.name}' held out, too few values of '{labels.name}' are"
            " left to fit an eraser on. Use more units, or another --label or --group-by."
        )
    return folds
