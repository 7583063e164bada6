import json

import numpy as np
import pandas as pd
import pytest

from corpora.errors import UnusableError
from speechprobe.stats.gam import fit_gam
from tests.support.builders import planted_logits
from tests.support.references import REFERENCE, reference_rows


@pytest.mark.parametrize("predictor", ["freq", "predic"])
def test_it_agrees_with_mgcv(shared, predictor):
    expected = json.loads((shared / "stats/mgcv.json").read_text())[f"log_{predictor}"]
    smooth = fit_gam(reference_rows(shared), "logit", predictor, "phrase")
    assert smooth.edf == pytest.approx(expected["edf"], abs=0.01)
    assert pytest.approx(expected["F"], rel=0.002) == smooth.F
    contrast, surface = pd.DataFrame(expected["contrast"]), pd.DataFrame(expected["surface"])
    ours = smooth.contrast(expected["q10"], expected["q90"], contrast["layer"].to_numpy(float))
    np.testing.assert_allclose(ours, [contrast["estimate"], contrast["se"]], atol=1e-3)
    ours = smooth.surface(surface["x"].to_numpy(), surface["layer"].to_numpy(float))
    np.testing.assert_allclose(ours, [surface["fit"], surface["se"]], atol=2e-3)


def test_four_layers_and_a_weak_effect_agree_with_mgcv():
    expected = json.loads((REFERENCE / "four_layers.json").read_text())
    smooth = fit_gam(pd.read_csv(REFERENCE / "four_layers.csv"), "logit", "freq", "phrase")
    assert smooth.edf == pytest.approx(expected["edf"], abs=0.1)
    assert smooth.p == pytest.approx(expected["p"], rel=0.25)
    np.testing.assert_allclose(
        smooth.contrast(3, 7, np.arange(4.0)), [expected["estimate"], expected["se"]], atol=0.01
    )


def test_a_planted_contrast_is_recovered():
    rows = planted_logits(phrases=200, layers=3, freq=-1.5, phrase_sd=0.3)
    estimate, error = fit_gam(rows, "logit", "freq", "phrase").contrast(
        4, 4 + rows["freq"].std(), np.arange(3.0)
    )
    assert (np.abs(estimate - [-0.5, -1, -1.5]) < 3 * error).all()
    assert error.max() < 0.15


def test_two_layers_are_too_few():
    with pytest.raises(UnusableError, match="too few layers"):
        fit_gam(planted_logits(layers=2), "logit", "freq", "phrase")
