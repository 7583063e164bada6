"""Means and shares of a model's answers, with intervals from resampling whole groups of units."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from speechprobe.keys import KEY_COLUMNS
from speechprobe.stats.estimates import ALPHA, degrees_of_freedom

NO_BASELINE, DIFFERENCE = "none", "difference"
CONDITIONS = ["lens", "edit", "at", "label", "layer", "baseline"]  # besides a result's key
SUMMARY_COLUMNS = ["measure", "value", "low", "high", "items", "groups"]

_BOOTSTRAPS = 2_000


def ratio_of_sums(
    numerators: pd.Series, denominators: pd.Series | float, groups: pd.Series, seed: int = 0
) -> tuple[float, float, float]:
    """The ratio and its 95% interval. With denominators of 1 it is a mean.

    A bootstrap of few groups is too narrow, so the interval is stretched to Student's t. There is
    none for one group, nor where the denominator's own interval reaches zero.
    """
    terms = pd.DataFrame({"above": numerators, "below": denominators}, dtype=float)
    sums = terms.groupby(groups.to_numpy()).sum().to_numpy()
    count, (above, below) = len(sums), sums.sum(axis=0)
    if not below:
        return np.nan, np.nan, np.nan
    rng = np.random.default_rng(seed)
    resampled = np.array([sums[rng.integers(count, size=count)].sum(0) for _ in range(_BOOTSTRAPS)])
    has_its_sign = resampled[:, 1] * below > 0
    if count < 2 or has_its_sign.mean() < 1 - ALPHA / 2:
        return above / below, np.nan, np.nan
    ratios = resampled[has_its_sign, 0] / resampled[has_its_sign, 1]
    ratio, ends = above / below, np.quantile(ratios, [ALPHA / 2, 1 - ALPHA / 2])
    degrees = degrees_of_freedom(np.asarray(groups.value_counts(), float))
    stretch = stats.t.isf(ALPHA / 2, degrees) / stats.norm.isf(ALPHA / 2)
    low, high = ratio + (ends - ratio) * stretch * np.sqrt(count / (count - 1))
    return ratio, low, high


def with_effects(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with their `effect`, which is the edit's change in log-probability.

    In patching it is divided by the mean that occlusion took away, so that its own mean is the
    ratio of sums. No unit is divided by its own loss, which may be near zero.
    """
    if "occluded" not in rows:
        return rows.assign(effect=rows["edited"] - rows["clean"])
    conditions = [rows[name] for name in conditions_of(rows)]
    lost = (rows["clean"] - rows["occluded"]).groupby(conditions, dropna=False).transform("mean")
    return rows.assign(effect=(rows["edited"] - rows["occluded"]) / lost.where(lost != 0))


def conditions_of(rows: pd.DataFrame) -> list[str]:
    """The columns whose values are never pooled."""
    return [name for name in (*KEY_COLUMNS, *CONDITIONS) if name in rows]


def summarize(rows: pd.DataFrame) -> pd.DataFrame:
    """SUMMARY_COLUMNS for each condition of a table of recognition, lenses or interventions.

    An edit also gets the baseline `difference`: its effect less its baseline's, unit by unit.
    """
    if "baseline" in rows:
        rows = pd.concat([rows, less_baseline(rows)], ignore_index=True)
    conditions, found = conditions_of(rows), []
    for values, part in rows.groupby(conditions, dropna=False, sort=False):
        for measure, numerators, denominators in _measures(part):
            if not (known := numerators.dropna()).empty:
                groups = part["group"][known.index]
                value, *ends = ratio_of_sums(known, denominators, groups)
                ends = _bounded(measure, known, *ends)
                found.append((*values, measure, value, *ends, len(known), groups.nunique()))
    return pd.DataFrame(found, columns=[*conditions, *SUMMARY_COLUMNS])


def _bounded(measure: str, values: pd.Series, low: float, high: float) -> list[float]:
    """Groups may all happen to agree, which makes a share no surer than a binomial's."""
    if measure in ("heard", "first"):
        wilson = stats.binomtest(int(values.sum()), len(values)).proportion_ci(1 - ALPHA, "wilson")
        return [np.clip(low, 0, wilson.low), np.clip(high, wilson.high, 1)]
    return [low, np.minimum(high, 0) if measure == "log_prob" else high]


def less_baseline(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the edits themselves, with what their baselines did taken away."""
    unit = [name for name in (*conditions_of(rows), "item") if name != "baseline"]
    is_edit = rows["baseline"] == NO_BASELINE
    edits = rows[is_edit].reset_index(drop=True)
    baselines = edits[unit].merge(rows[~is_edit], "left", unit, validate="1:1")
    start = edits["occluded"] if "occluded" in edits else edits["clean"]
    return edits.assign(
        baseline=DIFFERENCE,
        edited=start + edits["edited"] - baselines["edited"],
        effect=edits["effect"] - baselines["effect"],
    )


def _measures(rows: pd.DataFrame) -> Iterator[tuple[str, pd.Series, pd.Series | float]]:
    if "heard" in rows:
        yield "heard", rows["heard"].astype(float), 1.0
    if "rank" in rows:
        yield "first", (rows["rank"] == 1).astype(float), 1.0
    if "log_prob" in rows:
        yield "log_prob", rows["log_prob"], 1.0
    if "occluded" in rows:
        yield "effect", rows["edited"] - rows["occluded"], rows["clean"] - rows["occluded"]
    elif "effect" in rows:
        yield "effect", rows["effect"], 1.0
