import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from corpora.errors import UnusableError
from speechprobe.stats.clustered import ClusteredRegression
from speechprobe.stats.estimates import Estimate, beyond_repeats
from speechprobe.stats.permutation import RandomizationTest, flip_clusters

REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.fixture(scope="module")
def rows():
    return pd.read_csv(REFERENCE / "clustered.csv")


def regress(rows, columns=None):
    columns = [rows["x"], rows["z"], rows["x"] * rows["z"]] if columns is None else columns
    matrix = np.column_stack([np.ones(len(rows)), *columns])
    groups = pd.factorize(rows["group"], sort=True)[0]
    return ClusteredRegression(matrix, rows["y"].to_numpy(), groups, rows["cluster"])


@pytest.mark.parametrize("predictors", ["between", "within"])
def test_slopes_and_errors_agree_with_lme4_and_clubsandwich(rows, predictors):
    rows = rows.sample(frac=1, random_state=0)
    regression = regress(rows, [rows["x"]] if predictors == "between" else None)
    answers = json.loads((REFERENCE / "clustered.json").read_text())[predictors]
    for term, expected in enumerate(answers):
        found = {name: getattr(regression.estimate(term), name) for name in expected}
        assert found.pop("p") == pytest.approx(expected.pop("p"), rel=0.02)
        assert found == pytest.approx(expected, rel=0.005)


def test_group_weights_give_the_coefficient_of_any_outcome(rows):
    regression = regress(rows, [rows["x"]])
    means = rows.groupby("group")["z"].mean().to_numpy()
    expected = regression.estimate(1, rows["z"].to_numpy()).value
    assert regression.group_weights(1) @ means == pytest.approx(expected)


def test_the_error_of_a_difference_is_that_of_the_outcomes_difference(rows):
    regression, other = regress(rows), rows["y"].to_numpy() + np.sin(rows.index.to_numpy())
    apart = regression.estimate(1) - regression.estimate(1, other)
    together = regression.estimate(1, rows["y"].to_numpy() - other)
    assert (apart.value, apart.se) == pytest.approx((together.value, together.se))


def test_estimates_from_different_clusters_are_independent():
    first, second = (Estimate(1, pd.Series(3.0, [name]), 10) for name in "ab")
    assert (first - second).se == pytest.approx(3 * np.sqrt(2))
    assert (first - first).se == 0


def test_repeats_give_the_textbook_prediction_interval():
    exact = [Estimate(value, pd.Series([0.0]), 100) for value in (5.0, 1.0, 2.0, 3.0)]
    difference = beyond_repeats(exact[0], exact[1:])
    assert difference.value == pytest.approx(3)
    assert difference.margin() == pytest.approx(stats.t.ppf(0.975, 2) * np.sqrt(1 + 1 / 3))
    assert difference.margin(difference.p) == pytest.approx(3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"cluster": lambda rows: rows.index % 20}, "more than one cluster"),
        ({"cluster": lambda rows: rows["group"] % 4}, "no more clusters than terms"),
        ({"z": lambda rows: 2 * rows["x"]}, "collinear"),
    ],
)
def test_a_design_that_cannot_be_fitted_says_why(rows, change, cause):
    with pytest.raises(UnusableError, match=cause):
        regress(rows.assign(**change))


def test_flipping_no_cluster_gives_the_estimate_itself(rows):
    regression = regress(rows)
    [value], [se] = regression.with_flipped_residuals(1, np.ones((1, regression.count)))
    assert (value, se) == pytest.approx((regression.estimate(1).value, regression.estimate(1).se))


def test_the_permutation_test_keeps_its_level_beside_another_terms_effect(rows):
    rng, p = np.random.default_rng(0), []
    for seed in range(300):
        null, effective, noise = rng.standard_normal((3, 25))[:, rows["cluster"]]
        simulated = rows.assign(y=effective + noise + 0.5 * rng.standard_normal(len(rows)))
        regression = regress(simulated, [null, effective])
        p.append([flip_clusters(regression, term, seed, 199).p for term in (1, 2)])
    false_alarms, power = (np.array(p) <= 0.05).mean(axis=0)
    assert 0.02 <= false_alarms <= 0.08
    assert power > 0.8


def test_a_p_value_counts_the_observed_value_among_the_draws():
    assert RandomizationTest.of(np.array([-3.0, 1, 2, -1, 3])).p == 0.4
