import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from speechprobe.analyses.logistic import fit_logistic_batch


@pytest.mark.parametrize(("rows", "width"), [(300, 20), (200, 120), (60, 200)])
def test_each_fit_of_a_batch_is_scikit_learns(rows, width):
    rng = np.random.default_rng(0)
    truth = np.arange(rows) % 2 == 0
    mixing = rng.standard_normal((width, width)) / np.arange(1, width + 1)[:, None]
    features = rng.standard_normal((rows, width)) @ mixing + np.outer(truth, rng.normal(size=width))
    labels = np.column_stack([truth, truth, rng.permutation(truth), rng.permutation(truth)])
    counts = np.ones(labels.shape)
    counts[:, 1] = rng.poisson(size=rows)

    weights, biases = fit_logistic_batch(features, labels, counts)
    unseen = rng.standard_normal((50, width))
    for fit in range(labels.shape[1]):
        expected = LogisticRegression(tol=1e-10, max_iter=10_000)
        expected.fit(features, labels[:, fit], sample_weight=counts[:, fit])
        assert unseen @ weights[:, fit] + biases[fit] == pytest.approx(
            expected.decision_function(unseen), abs=0.05
        )
