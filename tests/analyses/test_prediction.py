import numpy as np
import pandas as pd
import pytest
from scipy.stats import gamma
from sklearn.linear_model import LinearRegression, Ridge

import speechprobe
from corpora.ledger import Ledger
from corpora.responses.dataset import sentence_dataset, word_dataset
from corpora.responses.opening import open_responses
from speechprobe.analyses.encoding.regression import Regression, Rows, cross_predict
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
    mean = np.average(training.vectors, 0, training.weights)
    scale = np.sqrt(np.average((training.vectors - mean) ** 2, 0, training.weights))
    # A huge scale frees the baseline predictor from the penalty.
    x, held_x = (
        np.column_stack([rows.vectors / scale, 1e5 * rows.baseline[:, 1]])
        for rows in (training, held)
    )
    reference = Ridge(0.3 * training.weights.sum(), solver="svd").fit(
        x, training.responses, training.weights
    )
    np.testing.assert_allclose(ridge, reference.predict(held_x), atol=1e-5)
    if width == 5:
        x[:, -1], held_x[:, -1] = training.baseline[:, 1], held.baseline[:, 1]
        np.testing.assert_allclose(
            least_squares,
            LinearRegression().fit(x, training.responses, training.weights).predict(held_x),
        )


def test_no_held_out_row_influences_the_others_of_its_fold(rng):
    rows, folds = random_rows(rng), np.arange(60) % 4
    before = cross_predict(rows, folds, least_squares=True)
    rows.responses[folds == 0] = rng.normal(0, 1e3, (15, 2))
    rows.vectors[0], rows.baseline[0, 1], rows.weights[0] = 1e4, 1e4, 1e4
    for name, after in cross_predict(rows, folds, least_squares=True).items():
        np.testing.assert_array_equal(after[4::4], before[name][4::4])


def test_readers_collapse_to_words_without_changing_r(rng):
    vectors = rng.normal(size=(TEXTS * WORDS, WIDTH))
    values = (vectors @ rng.normal(size=WIDTH)).reshape(TEXTS, WORDS) + rng.normal(
        0, 3, (6, TEXTS, WORDS)
    )
    values[rng.random(values.shape) < 0.3] = np.nan
    dataset = dataset_of(values)
    assert len(dataset.measures["m"][0].rows) <= TEXTS * WORDS

    _, text, index = np.nonzero(~np.isnan(values))
    x, y = np.column_stack([vectors[text * WORDS + index], index]), values[~np.isnan(values)]
    folds, pairs = assign_folds([str(n) for n in range(TEXTS)], 5, 0)[text], []
    for held in (folds == fold for fold in range(5)):
        pair = np.array([LinearRegression().fit(x[~held], y[~held]).predict(x[held]), y[held]])
        pairs.append(pair - pair.mean(axis=1, keepdims=True))
    assert score_measure(dataset, "m", vectors, 5, 0).r["ols"][0] == pytest.approx(
        np.corrcoef(np.hstack(pairs))[0, 1]
    )


def test_without_a_signal_r_is_near_zero_even_when_texts_differ(rng):
    values = rng.normal(size=(1, TEXTS, WORDS)) + rng.normal(0, 1, (TEXTS, 1))
    scores = score_measure(dataset_of(values), "m", rng.normal(size=(TEXTS * WORDS, WIDTH)), 5, 0)
    assert all(abs(samples[0]) < 0.07 for samples in scores.r.values())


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
        assert all(low < scores.r[name][0] < high for name in ("ols", "ridge"))


def test_few_sentences_get_ridge_alone_with_the_reason(rng):
    scores = score_measure(
        dataset_of(rng.normal(size=(3, 10, 4)), sentence_dataset),
        "m",
        rng.normal(size=(40, 64)),
        5,
        0,
    )
    assert "ols" not in scores.r
    assert "67 predictors on 32 distinct rows" in scores.note


def test_the_slope_test_is_exact_and_needs_five_models():
    labels = {"dataset": "d", "measure": "m", "estimator": "ols", "quantity": "contribution"}
    table = pd.DataFrame(
        {**labels, "parameters": 10.0 ** np.arange(5), "r": 0.5 - 0.1 * np.arange(5)}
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
    report = (results.folder / "report.html").read_text("utf-8")
    assert "Training contributes" in report
    assert "convolved" not in report
