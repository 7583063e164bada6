"""Pearson's r on held-out texts, with a bootstrap over texts that all models share."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from corpora.errors import UnusableError
from corpora.io.files import digest
from corpora.responses.dataset import Block, Dataset
from speechprobe.analyses.encoding.regression import Floats, Rows, cross_predict

BOOTSTRAPS = 1_000
MIN_TEXTS = 3  # one to score on, and two to choose the penalty with

_REGIONS_AT_ONCE = 2_000


@dataclass(frozen=True)
class Scores:
    """By estimator, r averaged over regions: first as observed, then in each bootstrap sample."""

    r: dict[str, list[float]]
    responses: int
    regions: int
    note: str | None


def assign_folds(ids: list[str], folds: int, seed: int) -> NDArray[np.intp]:
    ranks = np.argsort(np.argsort([digest(seed, id) for id in ids]))
    return np.asarray(ranks % min(folds, len(ids)))


def score_measure(dataset: Dataset, measure: str, vectors: Floats, folds: int, seed: int) -> Scores:
    """`vectors` has a row for each unit of the data set, of NaN where the model has none."""
    blocks = dataset.measures[measure]
    texts = np.unique(np.concatenate([dataset.row_texts[block.rows] for block in blocks]))
    fold_of_text = assign_folds([dataset.stimuli[text].id for text in texts], folds, seed)
    draws = np.random.default_rng(seed).multinomial(
        len(texts), np.full(len(texts), 1 / len(texts)), BOOTSTRAPS
    )
    resamples = np.vstack([np.ones(len(texts)), draws])

    is_read, baseline = np.asarray(np.isfinite(vectors).all(axis=1)), dataset.baseline
    if dataset.mixing is not None:
        vectors, baseline = dataset.mixing @ np.nan_to_num(vectors), dataset.mixing @ baseline
        is_read = np.full(len(vectors), True)
    baseline = np.column_stack([np.ones(len(baseline)), baseline])
    width = vectors.shape[1] + baseline.shape[1]

    parts = []
    for block in _usable_parts(blocks, is_read):
        own_texts = np.searchsorted(texts, dataset.row_texts[block.rows])
        if len(np.unique(fold_of_text[own_texts])) >= MIN_TEXTS:
            parts.append((block, own_texts, fold_of_text[own_texts]))
    if not parts:
        raise UnusableError(f"'{measure}' needs responses that vary, in {MIN_TEXTS} texts or more")
    fewest = min(len(own_folds) - np.bincount(own_folds).max() for _, _, own_folds in parts)

    totals: dict[str, Floats] = defaultdict(lambda: np.zeros((2, len(resamples))))
    for block, own_texts, own_folds in parts:
        rows = Rows(
            vectors[block.rows], baseline[block.rows], block.means.astype(float), block.weights
        )
        for name, predicted in cross_predict(rows, own_folds, least_squares=fewest > width).items():
            r = _correlations(block, predicted, own_texts, own_folds, resamples)
            totals[name] += np.nansum(r, axis=1), np.isfinite(r).sum(axis=1)

    regions = sum(block.means.shape[1] for block, _, _ in parts)
    notes = []
    if fewest <= width:
        notes.append(
            f"ridge alone, since least squares cannot fit {width:,} predictors on {fewest:,}"
            " distinct rows"
        )
    if left_out := sum(block.means.shape[1] for block in blocks) - regions:
        notes.append(f"{left_out:,} regions are constant or have too few texts, and are left out")
    means = {
        name: (total / np.where(count, count, np.nan)).tolist()
        for name, (total, count) in totals.items()
    }
    responses = sum(block.weights.sum() * block.means.shape[1] for block, _, _ in parts)
    return Scores(means, int(responses), regions, "; ".join(notes) or None)


def _usable_parts(blocks: list[Block], is_read: NDArray[np.bool_]) -> Iterator[Block]:
    for block in blocks:
        rows = np.flatnonzero(is_read[block.rows])
        varying = np.flatnonzero((block.means[rows] != block.means[rows[:1]]).any(axis=0))
        for first in range(0, len(varying), _REGIONS_AT_ONCE):
            cells = np.ix_(rows, varying[first : first + _REGIONS_AT_ONCE])
            yield Block(
                block.rows[rows], block.weights[rows], block.means[cells], block.scatter[cells]
            )


def _correlations(
    block: Block,
    predicted: Floats,
    texts: NDArray[np.intp],
    folds: NDArray[np.intp],
    resamples: Floats,
) -> Floats:
    """(resample, region): r over single responses, from each text's sums.

    Both sides are centred within each fold. A fold is predicted from the others' mean, which
    is high exactly when its own is low, and that would pull a pooled r below zero.
    """
    x, y = predicted.copy(), block.means.astype(float)
    for fold in np.unique(folds):
        for values in (x, y):
            values[folds == fold] -= np.average(
                values[folds == fold], axis=0, weights=block.weights[folds == fold]
            )
    by_text = sparse.csr_array(
        (block.weights, (texts, np.arange(len(texts)))), (resamples.shape[1], len(texts))
    )
    squares = y**2 + block.scatter / block.weights[:, None]
    n, sx, sy, sxx, syy, sxy = (
        resamples @ (by_text @ v) for v in (np.ones((len(x), 1)), x, y, x**2, squares, x * y)
    )
    # A resample may miss all of a block's texts.
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray((n * sxy - sx * sy) / np.sqrt((n * sxx - sx**2) * (n * syy - sy**2)))
