import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from speechprobe.analyses.probes import (
    REPEATS,
    Examples,
    fit_probe,
    random_projection,
    replicate_probe,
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


def test_replicates_vary_as_their_control_should():
    rng, labels = np.random.default_rng(0), np.arange(200) % 2 == 0
    vectors = 50 + rng.uniform(1, 9, 12) * (rng.standard_normal((200, 12)) + labels[:, None])
    training = Examples(vectors, labels)
    logits = fit_probe(training).logits(vectors)

    def replicates(control, seed=0, width=4):
        probes = replicate_probe(training, control, seed, width)
        return np.array([probe.logits(vectors) for probe in probes])

    resampled, shuffled = replicates("resampled"), replicates("shuffled")
    assert np.corrcoef(resampled.mean(axis=0), logits)[0, 1] > 0.99
    assert np.abs(resampled.mean(axis=0) - logits).mean() < 0.2 * logits.std()
    assert resampled.std(axis=0).min() > 0.1
    assert len(shuffled) == 399
    assert np.abs(shuffled.mean(axis=0)).max() < 0.2 < shuffled.std(axis=0).min()
    assert not set(shuffled[:, 0]) & set(replicates("shuffled", seed=1)[:, 0])
    assert len(np.unique(replicates("dimensions")[:, 0])) == 39
    assert len(replicates("dimensions", width=12)) == 0
