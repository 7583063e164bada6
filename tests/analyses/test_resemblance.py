from itertools import combinations

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from speechprobe.analyses.resemblance import References, standardised


def uses(rng, sizes, spread=1.0, tests=20, width=24):
    """References and tests that are drawn alike, about a centre for each word."""
    centres, words = rng.standard_normal((len(sizes), width)), np.arange(len(sizes))
    codes = np.repeat(words, sizes), np.repeat(words, tests)
    scale = np.broadcast_to(spread, len(sizes))[:, None]
    known, tested = (centres[c] + scale[c] * rng.standard_normal((len(c), width)) for c in codes)
    return known, codes[0], tested, codes[1]


def excess(known, of_known, tested, of_test):
    known, tested = standardised(known, tested)
    return References.of(known, of_known).excess(normalize(tested), of_test)


def test_it_is_a_mean_over_pairs():
    known, of_known, tested, of_test = uses(np.random.default_rng(0), [3, 5], tests=1)
    others = normalize(known[3:])
    among = np.mean([a @ b for a, b in combinations(others, 2)])
    found = References.of(known, of_known).excess(normalize(tested), of_test)
    assert found[1] == pytest.approx(np.mean(others @ normalize(tested)[1]) - among)


def test_neither_the_number_of_references_nor_a_words_spread_makes_a_slope():
    sizes = np.tile([5, 20], 400)
    sample = uses(np.random.default_rng(0), sizes, spread=np.where(sizes == 5, 0.7, 1.5))
    means = excess(*sample).reshape(400, 2, -1).mean(axis=2)
    assert np.abs(means.mean(axis=0)).max() < 0.01


def test_a_shift_is_found_beside_outlying_dimensions():
    rng = np.random.default_rng(0)
    known, of_known, tested, of_test = uses(rng, [20] * 30)
    is_shifted = of_test % 2 == 1
    tested[is_shifted] += 1.5 * rng.standard_normal(tested[is_shifted].shape)
    plain = excess(known, of_known, tested, of_test)
    for vectors in (known, tested):
        vectors[:, :2] = 1e4 + 1e3 * vectors[:, :2]
    np.testing.assert_allclose(excess(known, of_known, tested, of_test), plain, atol=1e-9)
    assert plain[is_shifted].mean() < plain[~is_shifted].mean() - 0.1


def test_accuracy_is_a_half_by_chance():
    rng = np.random.default_rng(0)
    references = References.of(*uses(rng, [20] * 30, spread=0.3)[:2])
    assert references.accuracy() > 0.99
    assert references.shuffled(rng).accuracy() == pytest.approx(0.5, abs=0.06)
