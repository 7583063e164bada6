import json
import re

import numpy as np
import pandas as pd
import pytest

import speechprobe
from corpora.errors import UnusableError
from speechprobe.stats import laplace, reml
from speechprobe.stats.formula import build_design, parse_formula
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
    slope = speechprobe.fit_formula("RT ~ logit", TRIALS.rename(columns=str.title)).iloc[1]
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
        (
            "y ~ order + (1|person)",
            {"y": lambda t: (t["person"] % 2 == 1) | (t.index == 1)},
            "separated by person",
        ),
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
    monkeypatch.setattr(reml, "_ITERATIONS", 1)
    monkeypatch.setattr(laplace, "_ITERATIONS", 0)
    with pytest.raises(UnusableError, match="did not converge"):
        fit_formula(formula, TRIALS)


@pytest.mark.slow
def test_the_order_of_a_terms_effects_does_not_matter():
    """In one of the two orders, the search for this table's SDs sticks at zero."""
    rng = np.random.default_rng(16)
    rows = pd.DataFrame(rng.normal(size=(120, 3)), columns=[*"aby"]).assign(g=np.arange(120) % 12)
    rows["y"] += rng.normal(size=12)[rows["g"]] * rows["b"]
    one, other = (fit_formula(f"y ~ b + (0 + {t}|g)", rows) for t in ("a + b", "b + a"))
    np.testing.assert_allclose(one.errors, other.errors, rtol=1e-4)
    assert one.spreads["g[a]_sd"] == pytest.approx(other.spreads["g[a]_sd"], abs=1e-4)


@pytest.mark.parametrize(
    "random", ["(1 + order|item:noise) + (1|person)", "(order||person) + (1|item)"]
)
def test_the_binomial_deviance_has_the_gradient_that_it_claims(random):
    design = build_design(parse_formula(f"easy ~ logit + {random}"), TRIALS)
    deviance = laplace._Deviance(design)
    point = np.random.default_rng(0).normal(size=deviance.free.sum() + 2)
    steps = 1e-5 * np.eye(len(point))
    slopes = [(deviance(point + step)[0] - deviance(point - step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(deviance(point)[1], slopes, rtol=1e-4, atol=1e-3)


@pytest.mark.slow
def test_real_listeners_agree_with_lme4(shared):
    """The figures are glmer's (lme4 1.1-31), on Marxer et al.'s confusions."""
    folder = shared / "listening/confusions"
    trials, stimuli = (pd.read_csv(folder / f"{name}.csv") for name in ("trials", "stimuli"))
    formula = "response == target ~ snr + target_frequency + masker + (1|id) + (1|target)"
    fit = fit_formula(formula, trials.merge(stimuli))
    np.testing.assert_allclose(fit.estimates, [-3.1512, 0.3770, -0.0196, 0.9993, 0.9430], atol=2e-4)
    np.testing.assert_allclose(fit.errors, [0.2296, 0.1297, 0.0698, 0.3001, 0.3040], rtol=2e-3)
    assert fit.spreads == pytest.approx({"id_sd": 0.7779, "target_sd": 0.5663}, abs=2e-4)


def test_doubtful_groups_are_named():
    fit = fit_formula(
        "rt ~ 1 + (1|item) + (1|word) + (1|block)", TRIALS.assign(word=-TRIALS["item"])
    )
    cautions = fit.summary()["cautions"][0]
    assert "item and word are the same groups" in cautions
    assert "block has only 3 levels" in cautions
