import numpy as np
import pandas as pd
import pytest

from speechprobe.engine.fidelity import WindowCheck, units_to_check, window_caution


def planted(errors):
    """Dimensions of very different scales, each with an error that is a share of its own."""
    rng = np.random.default_rng(0)
    scales = np.linspace(1, 3, 40)
    squares = np.square(np.outer(errors, scales))
    return WindowCheck(5, 9, squares).table(rng.normal(7, scales, (2_000, 40)) for _ in errors)


def test_the_error_is_in_spreads_and_foretells_a_readouts_correlation():
    table = planted([0.05, 0.5])
    np.testing.assert_allclose(table["error"], [0.05, 0.5], rtol=0.02)
    exact, noise = np.random.default_rng(1).normal(size=(2, 20_000))
    assert table["expected_r"][1] == pytest.approx(
        np.corrcoef(exact, exact + noise / 2)[0, 1], 0.01
    )


@pytest.mark.parametrize(
    ("errors", "layer"), [([0.2, 0.2, 0.1], None), ([0.2, 0.1, 0.16], 2), ([0.1, 0.3, 0.1], 1)]
)
def test_the_last_layer_is_held_to_a_higher_standard(errors, layer):
    caution = window_caution(planted(errors), "it")
    assert caution is None if layer is None else f"at layer {layer} " in caution


def test_one_item_has_no_spread_to_judge_by():
    table = WindowCheck(1, 1, np.ones((1, 4))).table([np.ones((1, 4))])
    assert table["error"].isna().all()
    assert window_caution(table, "it") is None


def test_a_few_clips_are_checked_whatever_the_order_and_length_of_the_table():
    units = pd.DataFrame(
        [(f"clip{n}", start, f"{n}-{start:03}") for n in range(9) for start in (0, 2, 600)],
        columns=["source", "start", "key"],
    )
    for table in (units, units[::-1]):
        chosen = units_to_check(table, list(table["key"]))
        assert set(chosen["key"]) == {f"{n}-{start:03}" for n in range(5) for start in (0, 2)}
