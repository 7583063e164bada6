import numpy as np
import pytest
from sklearn.metrics import r2_score

from corpora.units.labels import column_label
from speechprobe.analyses.layers.nested import held_out_predictions
from speechprobe.analyses.layers.peaks import find_peak
from speechprobe.analyses.layers.scores import Score, baseline, score
from speechprobe.analyses.layers.solvers import Classes, Numbers
from speechprobe.analyses.layers.tasks import Sampling, plan_task
from tests.support.vectors import units_of


def test_r2_and_its_jackknife_are_scikit_learns():
    rng = np.random.default_rng(0)
    values, groups = rng.normal(1e6, 1, 60), rng.integers(4, size=60)
    predicted = values + rng.normal(size=60)
    found = score(Numbers(values), predicted, groups)
    assert found.value == pytest.approx(r2_score(values, predicted))
    expected = [r2_score(values[groups != g], predicted[groups != g]) for g in range(4)]
    np.testing.assert_allclose(found.without, expected)


def test_groups_that_happen_to_agree_give_no_certainty():
    values = np.arange(40) % 2
    perfect = score(Classes(values, 2), values, np.arange(40) // 2)
    assert perfect.value == 1
    assert perfect.interval()[0] == pytest.approx(0.91, abs=0.03)  # Clopper and Pearson's


def test_the_best_of_many_equal_layers_is_no_peak():
    """Uncorrected, the best would be above the worst in over half of these profiles."""
    rng, zero, credible = np.random.default_rng(0), Score(0, np.zeros(20), 19), 0
    for _ in range(25):
        by_group = rng.normal(0.7, 0.1, (24, 20))
        without = (by_group.sum(axis=1, keepdims=True) - by_group) / 19
        scores = {n: Score(by_group[n].mean(), without[n], 19) for n in range(24)}
        peak = find_peak(scores, zero, None)
        assert peak.above_baseline
        assert peak.low < 0.7 < peak.high
        credible += peak.credible
    assert credible == 0


@pytest.mark.slow
@pytest.mark.parametrize("signal", [0, 1.2])
def test_intervals_hold_the_long_run_accuracy(signal):
    found = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        units = units_of(240, 12, y=rng.random(240) < 0.5)
        features = rng.normal(size=(240, 16)) + rng.normal(0, 0.7, (12, 16))[units["speaker"]]
        features[:, 0] += signal * units["y"]
        task = plan_task(units, column_label(units, "y"), Sampling(seed=seed))
        features = features[[int(item[1:]) for item in task.items]]
        [predicted] = held_out_predictions(features, [task.outcome], task.folds)
        accuracy = score(task.outcome, predicted, task.groups)
        is_above = (accuracy - baseline(task.outcome, task.groups)).is_positive()
        found.append((accuracy.value, *accuracy.interval(), is_above))
    values, lows, highs, is_above = np.array(found).T
    truth = values.mean() if signal else 0.5
    assert ((lows < truth) & (truth < highs)).mean() >= 0.92
    assert is_above.mean() > 0.3 if signal else is_above.mean() < 0.03
