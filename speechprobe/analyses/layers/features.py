"""Training features, standardised, with the sums of products that every penalty and label share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

Floats = NDArray[np.floating[Any]]
Codes = NDArray[np.intp]

_ROUNDING = 1e-6  # of a float32 feature, relative to its size


class Block:
    """Some rows of the features, such as a fold. Their products are summed once for all fits."""

    def __init__(self, features: Floats, rows: Codes) -> None:
        self.rows, self.features = rows, features[rows].astype(np.float32, copy=False)
        self.mean: Floats = self.features.mean(axis=0, dtype=float)
        self.variance: Floats = self.features.var(axis=0, dtype=float)

    @cached_property
    def scatter(self) -> Floats:
        centred = self.features - self.mean
        return np.asarray(centred.T @ centred)


def standardised(features: Floats) -> Floats:
    """With each column at a mean of 0 and an SD of 1, or all 0 if it is constant."""
    mean, factor = _scale([Block(features, np.arange(len(features)))])
    return np.asarray((features - mean) * factor, np.float32)


def _scale(blocks: Sequence[Block]) -> tuple[Floats, Floats]:
    """Each column's mean, and the factor that gives it an SD of 1."""
    sizes = [len(block.rows) for block in blocks]
    mean = np.average([block.mean for block in blocks], axis=0, weights=sizes)
    squares = [block.variance + (block.mean - mean) ** 2 for block in blocks]
    spread = np.sqrt(np.average(squares, axis=0, weights=sizes))
    varies = spread > _ROUNDING * np.abs(mean)
    return mean, varies / np.where(varies, spread, 1)


@dataclass(frozen=True)
class Fit:
    """A linear map of the features as they were given. `weights` is (output, dimension)."""

    centre: Floats
    weights: Floats
    bias: Floats

    def outputs(self, features: Floats) -> Floats:
        """(output, row)."""
        return np.asarray(self.weights @ (features - self.centre).T + self.bias[:, None])


class Training:
    """Blocks to learn from, which are all that it sees. `design` is their standardised features.

    Features wider than they are many are rotated onto the span of the rows, where the weights lie.
    """

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.rows = np.concatenate([block.rows for block in blocks])
        features = np.concatenate([block.features for block in blocks])
        mean, factor = _scale(blocks)
        self._centre, self._factor = mean.astype(np.float32), factor.astype(np.float32)
        self.design: Floats = (features - self._centre) * self._factor
        self._span: Floats | None = None
        if features.shape[1] > len(features):
            span, triangle = np.linalg.qr(self.design.T)
            self._span, self.design = span, triangle.T
            self._gram = np.matmul(triangle, triangle.T, dtype=float)
        else:
            offsets = np.array([len(block.rows) ** 0.5 * (block.mean - mean) for block in blocks])
            scatter = sum((block.scatter for block in blocks), offsets.T @ offsets)
            self._gram = scatter * np.outer(factor, factor)

    def factorised(self, shift: float) -> Floats:
        """The upper Cholesky factor of `design.T @ design` with `shift` added to its diagonal."""
        shifted = self._gram.copy()
        shifted.flat[:: len(shifted) + 1] += shift
        return np.asarray(linalg.cholesky(shifted.T, overwrite_a=True, check_finite=False))

    def fit_of(self, weights: Floats, bias: Floats) -> Fit:
        """From weights (output, column) on `design`."""
        rotated = weights if self._span is None else weights @ self._span.T
        return Fit(self._centre, rotated.astype(np.float32) * self._factor, bias)

    def weights_of(self, fit: Fit) -> tuple[Floats, Floats]:
        """The weights and bias on `design` that are nearest to a fit."""
        weights = fit.weights / np.where(self._factor > 0, self._factor, np.float32(np.inf))
        rotated = weights if self._span is None else weights @ self._span
        return rotated, fit.outputs(self._centre[None])[:, 0]
