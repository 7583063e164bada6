from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gamma, ttest_1samp
from sklearn.linear_model import LinearRegression, Ridge

import speechprobe
from corpora.ledger import Ledger
from corpora.responses.dataset import sentence_dataset, word_dataset
from corpora.responses.opening import open_responses
from speechprobe.analyses.encoding.intervals import Estimate, beyond_twins, interval
from speechprobe.analyses.encoding.regression import PENALTIES, Regression, Rows, choose_penalties
from speechprobe.analyses.encoding.scaling import scaling
from speechprobe.analyses.encoding.scoring import assign_folds, score_measure
from tests.support.builders import SENTENCES, save_language_model

TEXTS, WORDS, WIDTH = 10, 150, 8


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def random_rows(rng, size=60, width=5):
    baseline = np.column_stack([np.ones(size), rng.normal(size=size)])
    return Rows(
        rng.normal(3, 2, (size, width)),
        baseline,
        rng.normal(size=(size, 2)),
        rng.integers(1, 5, size).astype(float),
    )


def dataset_of(values, build=word_dataset):
    """`values` is (reader, text, unit)."""
    _, text, index = (axis.ravel() for axis in np.indices(values.shape))
    table = pd.DataFrame(
        {"text": text.astype(str), "index": index, "measure": "m", "response": values.ravel()}
    )
    return build(
        "d",
        {str(n): ["w"] * values.shape[2] for n in range(values.shape[1])},
        table,
        Ledger("", ""),
    )


@pytest.mark.parametrize("width", [5, 100])
def test_the_solver_equals_scikit_learn(rng, width):
    training, held = random_rows(rng, width=width), random_rows(rng, width=width)
    least_squares, ridge = Regression(training).predict(held, 0.0, 0.3)
    np.testing.assert_allclose(ridge, ridge_by_scikit_learn(training, held, 0.3), atol=1e-5)
    if width == 5:
        x, held_x = (np.hstack([rows.vectors, rows.baseline]) for rows in (training, held))
        np.testing.assert_allclose(
            least_squares,
            LinearRegression().fit(x, training.responses, training.weights).predict(held_x),
        )


def ridge_by_scikit_learn(training, held, penalty, rows=slice(None), dimensions=slice(None)):
    """A fit on some rows and dimensions, with the scaling and the penalty of the whole."""
    mean = np.average(training.vectors, 0, training.weights)
    scale = np.sqrt(np.average((training.vectors - mean) ** 2, 0, training.weights))
    # A huge scale frees the baseline predictor from the penalty.
    x, held_x = (
        np.column_stack([(part.vectors / scale)[:, dimensions], 1e5 * part.baseline[:, 1]])
        for part in (training, held)
    )
    ridge = Ridge(np.asarray(penalty) * training.weights.sum(), solver="svd")
    return ridge.fit(x[rows], training.responses[rows], training.weights[rows]).predict(held_x)


@pytest.mark.parametrize(
    ("width", "penalties"), [(8, [0.0, 0.0]), (8, [0.01, 3.0]), (100, [0.01, 3.0])]
)
@pytest.mark.parametrize("is_normalised", [False, True])
def test_refits_equal_fitting_again(rng, width, penalties, is_normalised):
    training, held = random_rows(rng, width=width), random_rows(rng, width=width)
    if is_normalised:  # as by a LayerNorm, which makes the dimensions collinear
        for rows in (training, held):
            rows.vectors[:] -= rows.vectors.mean(axis=1, keepdims=True)
    regression, reference = Regression(training), np.maximum(penalties, 1e-10)
    omitted = [np.arange(60) < 3, np.arange(60) % 2 == 0, np.arange(60) < 0]
    refits = regression.refit_without_rows(held, np.array(penalties), omitted)
    for mask, refit in zip(omitted, refits, strict=True):
        expected = ridge_by_scikit_learn(training, held, reference, rows=~mask)
        np.testing.assert_allclose(refit, expected, atol=1e-4)
    omitted = [np.arange(width) == 1, np.arange(width) % 3 == 0]
    refits = regression.refit_without_dimensions(held, np.array(penalties), omitted)
    for mask, refit in zip(omitted, refits, strict=True):
        expected = ridge_by_scikit_learn(training, held, reference, dimensions=~mask)
        np.testing.assert_allclose(refit, expected, atol=1e-4)


def test_a_fold_gets_the_penalty_that_is_best_among_the_other_folds(rng):
    rows, folds = random_rows(rng), np.arange(60) % 4
    rows.responses[:, 0] += 0.3 * rows.vectors[:, 0]
    errors = 0
    for fold in (1, 2, 3):
        training, held = rows[(folds != 0) & (folds != fold)], rows[folds == fold]
        predictions = np.array([ridge_by_scikit_learn(training, held, p) for p in PENALTIES])
        errors += held.weights @ (predictions - held.responses) ** 2
    rows.responses[folds == 0] = rng.normal(0, 1e3, (15, 2))
    rows.vectors[0], rows.baseline[0, 1], rows.weights[0] = 1e4, 1e4, 1e4
    np.testing.assert_array_equal(choose_penalties(rows, folds)[0], PENALTIES[errors.argmin(0)])


def test_r_and_its_refits_equal_a_plain_fit_to_single_responses(rng):
    vectors = rng.normal(size=(TEXTS * WORDS, WIDTH))
    values = (vectors @ rng.normal(size=WIDTH)).reshape(TEXTS, WORDS) + rng.normal(
        0, 3, (6, TEXTS, WORDS)
    )
    values[rng.random(values.shape) < 0.3] = np.nan
    dataset = dataset_of(values)
    assert len(dataset.measures["m"][0].rows) <= TEXTS * WORDS

    _, text, index = np.nonzero(~np.isnan(values))
    x, y = np.column_stack([vectors[text * WORDS + index], index]), values[~np.isnan(values)]
    ids = [str(n) for n in range(TEXTS)]
    folds, groups = assign_folds(ids, 5, 0)[text], assign_folds(ids, TEXTS, 0)[text]

    def r(kept):
        pairs = []
        for fold in range(5):
            training, held = kept & (folds != fold), kept & (folds == fold)
            fit = LinearRegression().fit(x[training], y[training])
            pair = np.array([fit.predict(x[held]), y[held]])
            pairs.append(pair - pair.mean(axis=1, keepdims=True))
        return np.corrcoef(np.hstack(pairs))[0, 1]

    estimate = score_measure(dataset, "m", vectors, 5, 0).estimates["ols"]
    assert estimate.r == pytest.approx(r(groups >= 0))
    assert estimate.without_texts == pytest.approx([r(groups != n) for n in range(TEXTS)])


def test_without_a_signal_r_is_near_zero_even_when_texts_differ(rng):
    values = rng.normal(size=(1, TEXTS, WORDS)) + rng.normal(0, 1, (TEXTS, 1))
    scores = score_measure(dataset_of(values), "m", rng.normal(size=(TEXTS * WORDS, WIDTH)), 5, 0)
    assert all(abs(estimate.r) < 0.07 for estimate in scores.estimates.values())


def test_a_planted_signal_comes_back_through_the_convolution(rng, tmp_path):
    vectors = rng.normal(size=(TEXTS, WORDS, WIDTH))
    onsets = rng.uniform(0.2, 0.8, (TEXTS, WORDS)).cumsum(axis=1)
    lags = np.arange(0, 80, 2.0)[:, None] - onsets[:, None, :]
    bumps = [gamma(a + 1, scale=peak / a) for peak, a in ((5.4, 5.98), (10.8, 11.97))]
    response = bumps[0].pdf(lags) / bumps[0].pdf(5.4) - 0.35 * bumps[1].pdf(lags) / bumps[1].pdf(
        10.8
    )
    bold = response @ vectors @ rng.normal(size=(WIDTH, 3))
    text, word = (axis.ravel() for axis in np.indices(onsets.shape))
    pd.DataFrame({"text": text, "position": word + 1, "word": "w", "onset": onsets.ravel()}).to_csv(
        tmp_path / "words.csv"
    )
    text, scan, region = (axis.ravel() for axis in np.indices(bold.shape))
    for signal, low, high in ((1, 0.98, 1), (0, -0.1, 0.1)):
        values = signal * bold.ravel() + rng.normal(size=bold.size)
        pd.DataFrame({"text": text, "time": 2 * scan, "region": region, "bold": values}).to_csv(
            tmp_path / "scans.csv"
        )
        scores = score_measure(
            open_responses(tmp_path), "response", vectors.reshape(-1, WIDTH), 5, 0
        )
        assert scores.regions == 3
        assert all(low < scores.estimates[name].r < high for name in ("ols", "ridge"))


def test_few_sentences_get_ridge_alone_with_the_reason(rng):
    scores = score_measure(
        dataset_of(rng.normal(size=(3, 10, 4)), sentence_dataset),
        "m",
        rng.normal(size=(40, 64)),
        5,
        0,
    )
    assert "ols" not in scores.estimates
    assert "67 predictors on 32 distinct rows" in scores.note


def test_the_jackknife_of_a_mean_is_students_interval(rng):
    values = rng.normal(size=8)
    estimate = Estimate(values.mean(), [np.delete(values, n).mean() for n in range(8)], [])
    assert interval(estimate)[1:] == pytest.approx(ttest_1samp(values, 0).confidence_interval())


def test_twins_that_differ_give_a_prediction_interval():
    trained, *twins = (Estimate(r, [r] * 10, [r] * 10) for r in (0.5, 0.2, 0.3, 0.4))
    margin = 4.3027 * 0.1 * np.sqrt(1 + 1 / 3)
    assert beyond_twins(trained, twins) == pytest.approx((0.2, 0.2 - margin, 0.2 + margin), 1e-4)


@pytest.mark.parametrize(("texts", "words", "word_effect"), [(6, 100, 0), (20, 50, 1)])
@pytest.mark.slow
def test_exchangeable_embeddings_seldom_differ(rng, texts, words, word_effect):
    """Pure noise shows up fits that are held fixed, and word effects show up ignored seeds."""
    alarms, found = {1: [], 3: []}, []
    for _ in range(20):
        types = np.minimum(rng.zipf(1.3, texts * words), 200) - 1
        effects = rng.normal(size=200)
        values = word_effect * effects[types] + rng.normal(size=texts * words)
        dataset = dataset_of(values.reshape(1, texts, words))
        embeddings = rng.normal(size=(5, 200, WIDTH))
        embeddings[0, :, 0] = effects
        scores = [score_measure(dataset, "m", vectors[types], 5, 0) for vectors in embeddings]
        for name in ("ols", "ridge"):
            planted, *random = (score.estimates[name] for score in scores)
            found.append(beyond_twins(planted, random[:3]).low > 0)
            for count, turn in product(alarms, range(4)):
                first, *others = random[turn:] + random[:turn]
                _, low, high = beyond_twins(first, others[:count])
                alarms[count].append(not low <= 0 <= high)
    assert max(np.mean(alarms[1]), np.mean(alarms[3])) <= 0.08
    assert np.mean(found) >= 0.6 if word_effect else np.mean(found) <= 0.08


def test_vectors_gain_only_by_what_the_baseline_lacks(rng):
    known, unknown = rng.normal(size=(2, TEXTS * WORDS, 1))
    dataset = dataset_of((known + unknown + rng.normal(size=known.shape)).reshape(1, TEXTS, WORDS))
    dataset = replace(dataset, baseline=np.hstack([known, 2 * known, 0 * known]))
    for signal, expected in ((known, 0), (unknown, np.sqrt(2 / 3) - np.sqrt(1 / 3))):
        vectors = np.hstack([signal, rng.normal(size=(len(signal), WIDTH))])
        estimates = score_measure(dataset, "m", vectors, 5, 0).estimates
        gain = interval(estimates["ridge"] - estimates["baseline"])
        assert gain.r == pytest.approx(expected, abs=0.03)
        assert (gain.low > 0) == (expected > 0)


def test_the_slope_test_is_exact_and_needs_five_models():
    labels = {"dataset": "d", "measure": "m", "estimator": "ols", "quantity": "contribution"}
    table = pd.DataFrame(
        {
            **labels,
            "component": "text",
            "parameters": 10.0 ** np.arange(5),
            "r": 0.5 - 0.1 * np.arange(5),
        }
    )
    assert scaling(table, 0)[["slope", "p"]].iloc[0].tolist() == pytest.approx([-0.1, 2 / 120])
    assert scaling(table.head(4), 0)["p"].isna().all()


def test_a_signal_planted_in_one_model_is_credited_to_its_training(rng, small_lm, tmp_path):
    texts = [" ".join(SENTENCES[n::6]).replace(".", "").replace("?", "") for n in range(6)]
    read = speechprobe.word_vectors(texts, small_lm)
    words = read.words.rename(columns={"index": "story"}).drop(columns="text")
    words["position"] = words.groupby("story").cumcount() + 1
    words.assign(
        rt=read.vectors["text"][:, -1] @ rng.normal(0, 3, 32) + rng.normal(size=len(words))
    ).to_csv("planted.csv")
    speechprobe.predict(data="planted.csv", model=small_lm, twins=2)
    results = speechprobe.predict(model=save_language_model(tmp_path / "other", seed=70))
    scores = results.table("scores")
    gains = results.table("contributions").query("quantity == 'contribution'")
    assert len(scores) == 2 * 3 * 2
    assert set(scores["layer"]) == {2}
    assert (scores.query(f"model == '{small_lm.name}' and control == 'none'")["r"] > 0.95).all()
    assert ((gains["q2.5"] > 0.1) == (gains["model"] == small_lm.name)).all()
    beyond = results.table("gains")
    assert ((beyond["q2.5"] > 0.1) == (beyond["model"] == small_lm.name)).all()
    report = (results.folder / "report.html").read_text("utf-8")
    assert "Training contributes" in report
    assert "convolved" not in report
    assert "the strong baseline scores" in report
