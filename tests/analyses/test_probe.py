import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from speechprobe.analyses.probes import (
    REPEATS,
    Examples,
    fit_probe,
    random_projection,
    train_probes,
)


def examples(seed, size=400):
    rng, labels = np.random.default_rng(seed), np.arange(size) % 2 == 0
    vectors = (rng.normal(size=(size, 20)) + 1.5 * labels[:, None]) * np.arange(20) + 7
    return Examples(vectors, labels)


def test_the_probe_is_scikit_learns_standardised_logistic_regression():
    training, test = examples(0), examples(1)
    reference = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1_000)).fit(
        training.vectors, training.labels
    )
    np.testing.assert_allclose(
        fit_probe(training).logits(test.vectors), reference.decision_function(test.vectors)
    )

    projection = random_projection(20, 5, seed=0)
    narrow = [reference[0].transform(own.vectors) @ projection for own in (training, test)]
    expected = LogisticRegression().fit(narrow[0], training.labels).decision_function(narrow[1])
    np.testing.assert_allclose(fit_probe(training, projection).logits(test.vectors), expected)


def test_only_shuffled_labels_bring_accuracy_to_chance():
    trained = list(
        train_probes(examples(0), examples(1), {"shuffled", "resampled", "dimensions"}, 0, 16, True)
    )
    assert len(trained) == 2 + 2 * REPEATS
    for own in trained:
        assert 0.4 < own.accuracy < 0.6 if own.control == "shuffled" else own.accuracy > 0.9
    assert len({own.probe.bias for own in trained}) == len(trained)
