import numpy as np
import pytest
from scipy.stats import zscore

from speechprobe import similarity
from speechprobe.analyses.layers.similarity import cka
from tests.support.vectors import planted, units_of


def hsic(first, second):
    """Equation 5 of Song et al. (2012), as it is written."""
    k, m = (x @ x.T - np.diag((x**2).sum(axis=1)) for x in (zscore(first), zscore(second)))
    n = len(k)
    terms = np.trace(k @ m) + k.sum() * m.sum() / (n - 1) / (n - 2) - 2 * (k @ m).sum() / (n - 2)
    return terms / n / (n - 3)


def test_cka_is_the_textbook_formula_on_standardised_vectors():
    rng = np.random.default_rng(0)
    first = rng.normal(5, np.logspace(-2, 2, 20), (40, 20))
    second = np.tanh(zscore(first) @ rng.normal(size=(20, 90))) + rng.normal(size=(40, 90))
    expected = hsic(first, second) / np.sqrt(hsic(first, first) * hsic(second, second))
    assert 0.3 < expected < 0.9
    np.testing.assert_allclose(cka([first, second]), [[1, expected], [expected, 1]], atol=1e-5)


@pytest.mark.parametrize("width", [2, 100, 4_000])
def test_independent_noise_is_near_zero_at_any_width(width):
    assert abs(cka(np.random.default_rng(0).normal(size=(2, 200, width)))[0, 1]) < 0.03


def test_a_layer_that_does_not_vary_has_no_similarity():
    assert np.isnan(cka([np.full((9, 3), 0.1), np.eye(9)])[0]).all()


def test_models_are_joined_on_their_units_and_not_on_their_rows(tmp_path):
    vectors, units = np.random.default_rng(0).normal(size=(80, 2, 8)), units_of(80, 4)
    swapped = planted(tmp_path, 7 * vectors[:9:-1, ::-1], units[:9:-1], "text", "text")
    table = similarity(planted(tmp_path, vectors, units), swapped)
    across = table.query("model_a == 'm' and model_b == 'text'").set_index(["layer_a", "layer_b"])
    np.testing.assert_allclose(across["value"].unstack(), [[0, 1], [1, 0]], atol=0.08)
    assert (len(table), set(table["units"])) == (16, {70})
