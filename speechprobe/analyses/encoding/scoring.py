"""Pearson's r on held-out texts, with the refits that its intervals come from."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corpora.errors import UnusableError
from corpora.io.files import digest
from corpora.responses.dataset import Block, Dataset
from speechprobe.analyses.encoding.intervals import Estimate
from speechprobe.analyses.encoding.regression import (
    Floats,
    Mask,
    Regression,
    Rows,
    choose_penalties,
)

MIN_TEXTS = 3  # one to score on, and two to choose the penalty with
GROUPS = 20  # of texts, and of dimensions, that are left out in turn

_REGIONS_AT_ONCE = 2_000


@dataclass(frozen=True)
class Scores:
    """r averaged over regions, for `baseline`, `ridge` and, if it can be fitted, `ols`."""

    estimates: dict[str, Estimate]
    responses: int
    regions: int
    note: str | None


def assign_folds(ids: list[str], folds: int, seed: int) -> NDArray[np.intp]:
    ranks = np.argsort(np.argsort([digest(seed, id) for id in ids]))
    return np.asarray(ranks % min(folds, len(ids)))


def score_measure(dataset: Dataset, measure: str, vectors: Floats, folds: int, seed: int) -> Scores:
    """Score `vectors`, beside the data set's baseline, by folds that hold out whole texts.

    `vectors` has a row for each unit of the data set, of NaN where the model has none.
    """
    blocks = dataset.measures[measure]
    texts = np.unique(np.concatenate([dataset.row_texts[block.rows] for block in blocks]))
    ids = [dataset.stimuli[text].id for text in texts]
    fold_of_text, group_of_text = assign_folds(ids, folds, seed), assign_folds(ids, GROUPS, seed)

    is_read, baseline = np.asarray(np.isfinite(vectors).all(axis=1)), dataset.baseline
    if dataset.mixing is not None:
        vectors, baseline = dataset.mixing @ np.nan_to_num(vectors), dataset.mixing @ baseline
        is_read = np.full(len(vectors), True)
    baseline = np.column_stack([np.ones(len(baseline)), baseline])
    width = vectors.shape[1] + baseline.shape[1]

    parts = []
    for block in _usable_parts(blocks, is_read):
        row_texts = np.searchsorted(texts, dataset.row_texts[block.rows])
        if len(np.unique(fold_of_text[row_texts])) >= MIN_TEXTS:
            parts.append((block, fold_of_text[row_texts], group_of_text[row_texts]))
    if not parts:
        raise UnusableError(f"'{measure}' needs responses that vary, in {MIN_TEXTS} texts or more")
    fewest = min(len(row_folds) - np.bincount(row_folds).max() for _, row_folds, _ in parts)

    groups = np.unique(group_of_text)
    correlations = [
        _correlations(
            Rows(
                vectors[block.rows], baseline[block.rows], block.means.astype(float), block.weights
            ),
            block.scatter,
            row_folds,
            row_groups == groups[:, None],
            least_squares=fewest > width,
        )
        for block, row_folds, row_groups in parts
    ]

    regions = sum(block.means.shape[1] for block, _, _ in parts)
    notes = []
    if fewest <= width:
        notes.append(
            f"ridge alone, since least squares cannot fit {width:,} predictors on {fewest:,}"
            " distinct rows"
        )
    if left_out := sum(block.means.shape[1] for block in blocks) - regions:
        notes.append(f"{left_out:,} regions are constant or have too few texts, and are left out")
    return Scores(
        estimates={
            name: _estimate([by_name[name] for by_name in correlations], len(groups))
            for name in correlations[0]
        },
        responses=int(sum(block.weights.sum() * block.means.shape[1] for block, _, _ in parts)),
        regions=regions,
        note="; ".join(notes) or None,
    )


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
    rows: Rows, scatter: Floats, folds: NDArray[np.intp], groups: Mask, least_squares: bool
) -> dict[str, Floats]:
    """By estimator, (fit, region): r over single responses, each predicted from the other folds.

    The fits are the full one, those without each of the (group, row) `groups`, and those without
    each group of dimensions.
    """
    sums = defaultdict(list)
    for fold, penalties in choose_penalties(rows, folds).items():
        is_held = folds == fold
        training, held = rows[~is_held], rows[is_held]
        regression, unpenalised = Regression(training), np.zeros_like(penalties)
        estimators = {
            "baseline": (Regression(training.baseline_alone), held.baseline_alone, unpenalised),
            "ridge": (regression, held, penalties),
            **({"ols": (regression, held, unpenalised)} if least_squares else {}),
        }
        observed = _Observed(held, scatter[is_held])
        remaining = [_Observed(held, scatter[is_held], ~group) for group in groups[:, is_held]]
        for name, (fit, scored, penalty) in estimators.items():
            width = scored.vectors.shape[1]
            dimensions = np.arange(width) % GROUPS == np.arange(min(GROUPS, width))[:, None]
            without_texts = fit.refit_without_rows(scored, penalty, groups[:, ~is_held])
            sums[name].append(
                [
                    *map(observed.sums, fit.predict(scored, penalty)),
                    *map(_Observed.sums, remaining, without_texts),
                    *map(observed.sums, fit.refit_without_dimensions(scored, penalty, dimensions)),
                ]
            )
    return {name: _r(*np.sum(by_fold, axis=0).swapaxes(0, 1)) for name, by_fold in sums.items()}


class _Observed:
    """A fold's responses, or those of them that are `kept`, ready to be set against predictions.

    Both sides are centred within the fold. A fold is predicted from the others' mean, which is
    high exactly when its own is low, and that would pull a pooled r below zero.
    """

    def __init__(self, held: Rows, scatter: Floats, kept: Mask | bool = True) -> None:
        self._weights, self._responses = held.weights * kept, held.responses
        self._shares = self._weights / (self._weights.sum() or 1)
        self._mean = self._shares @ held.responses
        self._squares = self._weights @ (held.responses - self._mean) ** 2
        self._squares += (self._weights > 0) @ scatter

    def sums(self, predicted: Floats) -> tuple[Floats, Floats, Floats]:
        """For each region, the sum of products, and the sums of squares of both sides."""
        x, y = predicted - self._shares @ predicted, self._responses - self._mean
        return self._weights @ (x * y), self._weights @ x**2, self._squares


def _r(products: Floats, squares: Floats, other_squares: Floats) -> Floats:
    # A region may vary only in the texts that are left out.
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(products / np.sqrt(squares * other_squares))


def _estimate(correlations: list[Floats], groups: int) -> Estimate:
    """From each block's (fit, region) correlations, averaged over the regions that have one."""
    means = np.ma.masked_invalid(np.hstack(correlations)).mean(axis=1)
    r, *refits = means.filled(np.nan).tolist()
    return Estimate(r, refits[:groups], refits[groups:])
