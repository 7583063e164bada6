"""What training contributes beyond an untrained twin, and how that changes with model size."""

import numpy as np
import pandas as pd
from scipy import stats

MIN_MODELS_FOR_TEST = 5
CONDITION = ["dataset", "measure", "estimator"]
QUANTITIES = {
    "trained": "r, trained",
    "untrained": "r, untrained",
    "contribution": "Trained − untrained",
}

_MODEL = ["model", "revision", "parameters"]
_RESAMPLES = 9_999


def with_intervals(scores: pd.DataFrame) -> pd.DataFrame:
    """`samples` holds each score's observed r, then its bootstrap values."""
    columns = [_summary(samples) for samples in scores["samples"]]
    return scores.drop(columns="samples").join(
        pd.DataFrame(columns, scores.index, ["r", "q2.5", "q97.5"])
    )


def contributions(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each model, condition and quantity. Model and twins share their resamples."""
    rows = []
    for labels, own in scores.groupby([*_MODEL, *CONDITION], sort=False):
        samples = {
            name: np.mean(own["samples"][own["control"] == control].tolist(), axis=0)
            for name, control in (("trained", "none"), ("untrained", "untrained"))
            if (own["control"] == control).any()
        }
        if len(samples) == 2:
            samples["contribution"] = samples["trained"] - samples["untrained"]
        rows += [(*labels, name, *_summary(values)) for name, values in samples.items()]
    return pd.DataFrame(rows, columns=[*_MODEL, *CONDITION, "quantity", "r", "q2.5", "q97.5"])


def scaling(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each quantity's slope for a tenfold model, with a permutation test given enough models."""
    rows = []
    for labels, own in table.groupby([*CONDITION, "quantity"], sort=False):
        size, r = np.log10(own["parameters"].to_numpy(float)), own["r"].to_numpy()
        if len(set(size)) < 2:
            continue
        slope, intercept = np.polyfit(size, r, 1)
        p = np.nan
        if len(set(size)) >= MIN_MODELS_FOR_TEST:
            method = stats.PermutationMethod(_RESAMPLES, rng=np.random.default_rng(seed))
            p = stats.pearsonr(size, r, method=method).pvalue
        rows.append((*labels, len(own), slope, intercept, p))
    return pd.DataFrame(rows, columns=[*CONDITION, "quantity", "models", "slope", "intercept", "p"])


def _summary(samples: list[float]) -> tuple[float, float, float]:
    low, high = np.nanquantile(samples[1:], [0.025, 0.975])
    return samples[0], low, high
