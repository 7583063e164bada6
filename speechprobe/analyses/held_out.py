"""How well each layer gives a label of the units, scored on groups that the probe has not seen."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from corpora.errors import InputError
from speechprobe.analyses.probes import MAX_ITERATIONS
from speechprobe.engine.activations import Activations

_PENALTIES = np.logspace(-1, 6, 15)
_BOOTSTRAPS = 1_000


def probe(
    activations: Activations, label: str, group_by: str = "recording", folds: int = 5, seed: int = 0
) -> pd.DataFrame:
    """A row for each layer, with the held-out score of a linear probe for the column `label`.

    Numbers get ridge regression and `r2`; anything else gets logistic regression and `accuracy`.
    Folds hold out whole groups of the column `group_by`, and `low` to `high` is a 95% interval from
    resampling those groups. `baseline` is the score of the training folds' mean or commonest class.
    """
    labels, groups = (_column(activations.units, name) for name in (label, group_by))
    is_numeric = pd.api.types.is_numeric_dtype(labels) and not pd.api.types.is_bool_dtype(labels)
    outcome = labels.to_numpy(float) if is_numeric else pd.factorize(labels, sort=True)[0]
    codes, names = pd.factorize(groups, sort=True)
    if len(names) < 2:
        raise InputError(f"'{group_by}' has one value, so none can be held out. Group by another.")
    splitter = GroupKFold(min(folds, len(names)), shuffle=True, random_state=seed)
    splits = list(splitter.split(outcome, groups=codes))
    for training, held in splits:
        if len(set(outcome[training])) < 2 or not (
            is_numeric or np.isin(outcome[held], outcome[training]).any()
        ):
            raise InputError(
                f"With whole groups of '{group_by}' held out, too few values of '{label}' are left"
                " to learn from. Group by another column, or use more units."
            )

    rng = np.random.default_rng(seed)
    draws = rng.multinomial(len(names), np.full(len(names), 1 / len(names)), _BOOTSTRAPS)
    resamples = np.vstack([np.ones(len(names)), draws])

    def scores(estimator: object, vectors: NDArray[np.floating]) -> NDArray[np.float64]:
        predicted = cross_val_predict(estimator, vectors, outcome, cv=splits)
        return _resampled_scores(outcome, predicted, is_numeric, codes, resamples)

    linear = RidgeCV(_PENALTIES) if is_numeric else LogisticRegression(max_iter=MAX_ITERATIONS)
    [baseline, *_] = scores(
        DummyRegressor() if is_numeric else DummyClassifier(), np.zeros((len(outcome), 1))
    )
    rows = []
    for layer in range(activations.layers):
        value, *others = scores(
            make_pipeline(StandardScaler(), linear), activations.layer(layer).astype(float)
        )
        rows.append((layer, value, *np.nanquantile(others, [0.025, 0.975])))
    table = pd.DataFrame(rows, columns=["layer", "value", "low", "high"])
    named = {name: getattr(activations, name) for name in ("model", "revision", "component")}
    named |= {"label": label, "metric": "r2" if is_numeric else "accuracy"}
    table = pd.concat([pd.DataFrame(named, table.index), table], axis=1)
    return table.assign(baseline=baseline, units=len(outcome), groups=len(names))


def _column(units: pd.DataFrame, name: str) -> pd.Series:
    if name not in units:
        known = ", ".join(units.columns.drop("source", errors="ignore"))
        raise InputError(f"The units have no column '{name}'. They have: {known}.")
    if missing := int(units[name].isna().sum()):
        raise InputError(
            f"'{name}' is unknown for {missing:,} of {len(units):,} units. Choose another column,"
            f" or leave those out with `.where(activations.units['{name}'].notna())`."
        )
    return units[name]


def _resampled_scores(
    outcome: NDArray[np.generic],
    predicted: NDArray[np.generic],
    is_numeric: bool,
    groups: NDArray[np.intp],
    resamples: NDArray[np.float64],
) -> NDArray[np.float64]:
    """The score under each row of `resamples`, which says how often each group is drawn."""

    def total(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(resamples @ np.bincount(groups, values))

    count = total(np.ones(len(outcome)))
    if not is_numeric:
        return total((outcome == predicted).astype(float)) / count
    observed, errors = outcome.astype(float), outcome.astype(float) - predicted.astype(float)
    centred = observed - observed.mean()
    spread = total(centred**2) - total(centred) ** 2 / count
    return np.asarray(1 - total(errors**2) / np.where(spread > 0, spread, np.nan))
