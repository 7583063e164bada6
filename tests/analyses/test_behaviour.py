import numpy as np
import pandas as pd
import pytest

from speechprobe.analyses.behaviour.summaries import ratio_of_sums, summarize, with_effects


def test_an_interval_resamples_whole_groups():
    rng = np.random.default_rng(0)
    groups = pd.Series(np.repeat(range(40), 25))
    values = pd.Series(rng.normal(size=40)[groups] + rng.normal(0, 0.1, len(groups)))
    mean, low, high = ratio_of_sums(values, 1.0, groups)
    assert mean == pytest.approx(values.mean())
    assert high - low == pytest.approx(2 * 1.96 * values.std() / np.sqrt(40), rel=0.1)
    assert np.isnan(ratio_of_sums(values, 1.0, groups * 0)[1:]).all()


def patched(lost, restored, by_baseline):
    rows = pd.DataFrame({"item": range(len(lost)), "clean": 0.0, "occluded": -np.array(lost)})
    parts = [
        rows.assign(baseline=name, edited=rows["occluded"] + gain)
        for name, gain in (("none", restored), ("elsewhere", by_baseline))
    ]
    whole = pd.concat(parts, ignore_index=True).assign(group=lambda rows: rows["item"], layer=0)
    return with_effects(whole, [])


def test_patching_is_a_ratio_of_sums_which_no_small_loss_can_sway():
    rows = patched([4, 6, 1e-9, 10], [2, 3, 1, 4], 0.5)
    summary = summarize(rows, []).set_index("baseline")["value"]
    assert summary.to_dict() == pytest.approx({"none": 0.5, "elsewhere": 0.1, "difference": 0.4})
    assert rows.groupby("baseline")["effect"].mean()["none"] == pytest.approx(0.5)


def test_a_share_of_no_clear_loss_has_no_interval():
    summary = summarize(patched([1, -1, 2, -1.5], [1, 0, 1, 0], 0), [])
    assert summary[["low", "high"]].isna().all(axis=None)
