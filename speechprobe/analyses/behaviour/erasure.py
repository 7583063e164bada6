"""Erasing a label's linear trace with LEACE (Belrose et al. 2023), and its random baseline."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpora.errors import InputError

FOLDS = 5

_LEAST_COVARIANCE = 1e-6  # with whitened vectors; a weaker direction is rounding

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
    mean = vectors.mean(axis=0, dtype=np.float64)
    centred = vectors - mean
    whiten, restore = _whitening(centred)
    covariance = centred.T @ concept.to_numpy(float) / (len(centred) - 1)
    directions, strengths, _ = np.linalg.svd(whiten @ covariance, full_matrices=False)
    directions = directions[:, strengths > _LEAST_COVARIANCE]
    parts = mean, whiten @ directions, directions.T @ restore
    return Eraser(*(part.astype(np.float32) for part in parts))


def _whitening(centred: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The matrix that whitens the vectors, and the one that undoes it.

    There may be fewer vectors than dimensions, so their variances are shrunk towards their mean,
    as far as Bodnar, Gupta and Parolya (arXiv 1308.2608) find best.
    """
    count, dimensions = centred.shape
    variances, axes = np.linalg.eigh(centred.T @ centred / count)
    noise, spread = variances.sum() ** 2 / count, dimensions * variances.var()
    variances += (noise / spread if noise < spread else 1) * (variances.mean() - variances)
    kept = variances > 0
    axes, scales = axes[:, kept], np.sqrt(variances[kept])
    return axes / scales @ axes.T, axes * scales @ axes.T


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
