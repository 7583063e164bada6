import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from speechprobe.analyses.layers.description import code_lengths
from speechprobe.analyses.layers.features import Block, Training
from speechprobe.analyses.layers.nested import held_out_predictions
from speechprobe.analyses.layers.solvers import Classes, Numbers

ROWS = 150
FOLDS = np.arange(ROWS) % 5


def problem(width):
    """Correlated features on very different scales, one of them constant."""
    rng = np.random.default_rng(width)
    hidden = rng.normal(size=(ROWS, 4))
    features = hidden @ rng.normal(size=(4, width)) + rng.normal(size=(ROWS, width))
    features = features * np.logspace(-2, 2, width) + 50
    features[:, 0] = 3.7
    numbers = hidden[:, 0] + rng.normal(0, 0.5, ROWS)
    classes = (hidden + rng.normal(0, 0.5, (ROWS, 4))).argmax(axis=1)
    return features.astype(np.float32), Numbers(numbers), Classes(classes, 4)


@pytest.mark.parametrize("width", [12, 200])
@pytest.mark.parametrize("penalty", [1.0, 100.0])
def test_a_fit_is_scikit_learns(width, penalty):
    features, numbers, classes = problem(width)
    training = Training([Block(features, np.arange(30)), Block(features, np.arange(30, 100))])
    standard = StandardScaler().fit(features[:100].astype(float)).transform(features.astype(float))
    ridge = Ridge(penalty).fit(standard[:100], numbers.values[:100])
    ours = numbers.fit(training, penalty, None, 0).outputs(features)[0]
    np.testing.assert_allclose(ours, ridge.predict(standard), atol=2e-3)
    logistic = LogisticRegression(C=1 / penalty, tol=1e-7, max_iter=1000)
    logistic.fit(standard[:100], classes.values[:100])
    ours = softmax(classes.fit(training, penalty, None, 1e-6).outputs(features), axis=0)
    np.testing.assert_allclose(ours.T, logistic.predict_proba(standard), atol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("is_numeric", [True, False])
def test_held_out_predictions_are_those_of_a_nested_grid_search(is_numeric):
    features, numbers, classes = problem(30)
    outcome, expected = numbers if is_numeric else classes, np.empty(ROWS)
    model, grid, scoring = (
        (Ridge(), {"ridge__alpha": numbers.penalties}, "neg_mean_squared_error")
        if is_numeric
        else (
            LogisticRegression(max_iter=1000),
            {"logisticregression__C": 1 / np.array(classes.penalties)},
            "neg_log_loss",
        )
    )
    for fold in range(5):
        rest = FOLDS[fold != FOLDS]
        inner = [(rest != other, rest == other) for other in ((fold - 1) % 5, (fold + 1) % 5)]
        search = GridSearchCV(
            make_pipeline(StandardScaler(), model), grid, scoring=scoring, cv=inner
        )
        search.fit(features[fold != FOLDS].astype(float), outcome.values[fold != FOLDS])
        expected[fold == FOLDS] = search.predict(features[fold == FOLDS].astype(float))
    [ours] = held_out_predictions(features, [outcome], FOLDS)
    assert np.isclose(ours, expected, atol=2e-3).mean() >= (1 if is_numeric else 0.98)


def test_nothing_of_a_held_out_fold_reaches_its_probe():
    """A row's prediction depends on neither its fold's labels nor its other features."""
    features, numbers, classes = problem(12)
    is_changed, watched = FOLDS == 2, slice(2, 50, 5)
    before = held_out_predictions(features, [numbers, classes], FOLDS)
    features[52::5] *= 1_000
    changed = [
        Numbers(np.where(is_changed, 99, numbers.values)),
        Classes(np.where(is_changed, 0, classes.values), 4),
    ]
    for first, second in zip(before, held_out_predictions(features, changed, FOLDS), strict=True):
        assert (first[watched] == second[watched]).all()
        assert (first[~is_changed] != second[~is_changed]).any()


def test_a_class_that_training_lacks_and_features_that_never_vary_are_no_fault():
    values = np.where(FOLDS == 0, 2, np.arange(ROWS) % 3 // 2)
    [predicted] = held_out_predictions(np.ones((ROWS, 3)), [Classes(values, 3)], FOLDS)
    assert set(predicted[FOLDS == 0]) == {0}


def test_the_online_code_starts_uniform_and_never_sees_what_it_has_yet_to_send():
    features, _, classes = problem(12)
    groups = np.arange(ROWS) // 19  # in blocks of one, one, two and four groups
    bits = code_lengths(features, classes, groups)
    assert (bits[groups == 0] == 2).all()
    assert bits[groups >= 4].mean() < 1.6
    values = np.where(groups == 7, 0, classes.values)
    assert (code_lengths(features, Classes(values, 4), groups) == bits)[groups < 7].all()
