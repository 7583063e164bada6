"""Tables of what vectors add to untrained twins and to a baseline, and of trends with size."""

import numpy as np
import pandas as pd
from scipy import stats

from speechprobe.analyses.encoding.intervals import beyond_twins, interval, mean_of_twins

MIN_MODELS_FOR_TEST = 5
MODEL = ["model", "revision", "parameters", "component", "layer"]
CONDITION = ["dataset", "measure", "estimator"]
GAINS = [*MODEL, *CONDITION, "r_baseline", "r", "gain", "q2.5", "q97.5"]
QUANTITIES = {
    "trained": "r, trained",
    "untrained": "r, untrained",
    "contribution": "Trained − untrained",
}

_INTERVAL = ["r", "q2.5", "q97.5"]
_RESAMPLES = 9_999


def with_intervals(scores: pd.DataFrame) -> pd.DataFrame:
    """The scores with `r` and its interval in place of each `estimate`."""
    intervals = [np.clip(interval(estimate), -1, 1) for estimate in scores["estimate"]]
    return scores.drop(columns="estimate").join(pd.DataFrame(intervals, scores.index, _INTERVAL))


def contributions(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each model, condition and quantity, from each network's `estimate`."""
    rows = []
    for labels, networks in scores.groupby([*MODEL, *CONDITION], sort=False):
        [trained] = networks["estimate"][networks["control"] == "none"]
        intervals = {"trained": np.clip(interval(trained), -1, 1)}
        if twins := list(networks["estimate"][networks["control"] == "untrained"]):
            intervals["untrained"] = np.clip(mean_of_twins(twins), -1, 1)
            intervals["contribution"] = np.array(beyond_twins(trained, twins))
        rows += [(*labels, name, *values) for name, values in intervals.items()]
    return pd.DataFrame(rows, columns=[*MODEL, *CONDITION, "quantity", *_INTERVAL])


def gains(scores: pd.DataFrame) -> pd.DataFrame:
    """What vectors add to a baseline, from each row's `estimate` and the `baseline`'s alone."""
    columns = scores[[*MODEL, *CONDITION, "baseline", "estimate"]]
    rows = [
        (*labels, baseline.r, estimate.r, *interval(estimate - baseline))
        for *labels, baseline, estimate in columns.itertuples(index=False)
    ]
    return pd.DataFrame(rows, columns=GAINS)


def last_layers(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of each component's last layer. Any others are exploratory."""
    last = table.groupby(["model", "revision", "component"])["layer"].transform("max")
    return table[table["layer"] == last]


def scaling(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each quantity's slope for a tenfold model, with a permutation test given enough models."""
    rows = []
    names = [*CONDITION, "quantity", "component"]
    for labels, models in table.groupby(names, sort=False):
        size, r = np.log10(models["parameters"].to_numpy(float)), models["r"].to_numpy()
        if len(set(size)) < 2:
            continue
        slope, intercept = np.polyfit(size, r, 1)
        p = np.nan
        if len(set(size)) >= MIN_MODELS_FOR_TEST:
            method = stats.PermutationMethod(_RESAMPLES, rng=np.random.default_rng(seed))
            p = stats.pearsonr(size, r, method=method).pvalue
        rows.append((*labels, len(models), slope, intercept, p))
    return pd.DataFrame(rows, columns=[*names, "models", "slope", "intercept", "p"])
