import json
import re

import numpy as np
import pandas as pd
import pytest

from corpora.errors import UnusableError
from speechprobe.stats import regression
from speechprobe.stats.regression import fit_formula
from tests.support.references import REFERENCE

TRIALS = pd.read_csv(REFERENCE / "trials.csv")
LME4 = json.loads((REFERENCE / "trials.json").read_text())
QUICK = "log(rt) ~ logit + (1 + logit|person) + (1|item)", "correct ~ logit + noise + (1|item)"


def our_name(term):
    return re.sub(r"noise(\w+)", r"noise[\1]", term.replace("(Intercept)", "Intercept"))


def our_spread(row):
    group = re.sub(r"\.\d$", "", row["grp"]).lower().replace("block:person", "person:block")
    terms = [our_name(row[part]) for part in ("var1", "var2") if part in row]
    if len(terms) == 2:
        return f"{group}[{', '.join(terms)}]_cor"
    return f"{group}_sd" if terms in ([], ["Intercept"]) else f"{group}[{terms[0]}]_sd"


@pytest.mark.parametrize(
    "formula", [pytest.param(f, marks=() if f in QUICK else pytest.mark.slow) for f in LME4]
)
def test_it_agrees_with_lme4(formula):
    fit, reference = fit_formula(formula, TRIALS), LME4[formula]
    ours, theirs = fit.summary().set_index("term"), pd.DataFrame(reference["fixed"])
    theirs = theirs.set_index(theirs["term"].map(our_name))
    spreads = {our_spread(row): row["sdcor"] for row in reference.get("random", ())}
    assert set(ours.index) - {"residual_sd"} == {*theirs.index, *spreads} - {"residual_sd"}
    fixed = ours.loc[theirs.index]
    distance = ((fixed["mean"] - theirs["mean"]) / theirs["sd"]).abs().max()
    ratio = (fixed["sd"] / theirs["sd"] - 1).abs().max()
    print(f"means within {distance:.4f} SEs, SEs within {ratio:.2%}")
    assert distance < 0.005
    assert ratio < 0.002
    np.testing.assert_allclose(fixed["p"], theirs["p"], rtol=0.02, atol=1e-6)
    if "df" in theirs:
        np.testing.assert_allclose(fixed["df"], theirs["df"], rtol=0.01)
    for term, value in spreads.items():
        tolerance = 0.01 if term.endswith("_cor") else 2e-4
        assert ours["mean"][term] == pytest.approx(value, rel=0.005, abs=tolerance), term
    assert any("singular" in caution for caution in fit.cautions) == reference["singular"]


@pytest.mark.slow
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_outcome_may_have_any_unit(unit):
    formula = "rt ~ logit + (1 + logit|person)"
    plain, scaled = (
        fit_formula(formula, TRIALS.assign(rt=TRIALS["rt"] * factor)) for factor in (1, unit)
    )
    np.testing.assert_allclose(scaled.estimates, plain.estimates * unit, rtol=1e-4)
    np.testing.assert_allclose(scaled.errors, plain.errors * unit, rtol=1e-4)


def test_a_slope_can_be_put_back_in_the_predictors_own_unit():
    slope = fit_formula("rt ~ logit", TRIALS).summary().iloc[1]
    expected = np.polyfit(TRIALS["logit"], TRIALS["rt"], 1)[0]
    assert slope["mean"] / slope["predictor_sd"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "change", "cause"),
    [
        ("y ~ logit + (1|person)", {"y": lambda t: t["logit"] > 2}, "separated by logit"),
        (
            "y ~ logit + noise + (1|person)",
            {"y": lambda t: t["correct"].where(t["noise"] != "quiet", 1)},
            r"separated by noise\[quiet\] ",
        ),
        ("y ~ order + (1|item)", {"y": lambda t: t["item"] % 2}, "does not vary within item"),
        ("y ~ order + (1|item)", {"y": lambda t: t["item"] * 1.5}, "does not vary within item"),
        ("rt ~ I(rt / 2) + (1|item)", {}, "give the outcome exactly"),
        ("rt ~ logit + (1 + logit|item)", {}, "'logit' does not vary within item"),
        ("rt ~ logit + (1|person) + (logit|person)", {}, "in two terms"),
    ],
)
def test_what_cannot_be_fitted_names_its_cause(formula, change, cause):
    with pytest.raises(UnusableError, match=cause):
        fit_formula(formula, TRIALS.assign(**change))


@pytest.mark.parametrize("formula", QUICK)
def test_a_fit_that_has_not_converged_is_not_a_result(formula, monkeypatch):
    monkeypatch.setitem(regression._UNCHECKED, "maxiter", 1)
    with pytest.raises(UnusableError, match="did not converge"):
        fit_formula(formula, TRIALS)


def test_doubtful_groups_are_named():
    fit = fit_formula(
        "rt ~ 1 + (1|item) + (1|word) + (1|block)", TRIALS.assign(word=-TRIALS["item"])
    )
    cautions = fit.summary()["cautions"][0]
    assert "item and word are the same groups" in cautions
    assert "block has only 3 levels" in cautions
