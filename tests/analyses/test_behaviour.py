from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from speechprobe.analyses.behaviour.erasure import fit_eraser, random_eraser
from speechprobe.analyses.behaviour.summaries import ratio_of_sums, summarize, with_effects
from speechprobe.analyses.behaviour.tables import behaviour_tables
from speechprobe.keys import KEY_COLUMNS


def test_an_interval_resamples_whole_groups():
    rng = np.random.default_rng(0)
    groups = pd.Series(np.repeat(range(40), 25))
    values = pd.Series(rng.normal(size=40)[groups] + rng.normal(0, 0.1, len(groups)))
    mean, low, high = ratio_of_sums(values, 1.0, groups)
    assert mean == pytest.approx(values.mean())
    assert high - low == pytest.approx(2 * 1.96 * values.std() / np.sqrt(40), rel=0.1)
    assert np.isnan(ratio_of_sums(values, 1.0, groups * 0)[1:]).all()


@pytest.mark.parametrize("ages", [["20", "30", "40"], ["20,0", "30,0", "40,0"]])
def test_a_formula_reads_numbers_that_a_table_gave_as_text(ages):
    units = pd.DataFrame({"age": ages * 4, "speaker": ["19", "26"] * 6}, pd.RangeIndex(12))
    heard = np.tile([-2.0, -3.0, -4.0], 4) + np.repeat([0.1, -0.1], 6)
    rows = pd.DataFrame({"item": units.index, "log_prob": heard, "heard": True, "group": "a"})
    rows = rows.assign(**dict.fromkeys(KEY_COLUMNS, "none"))
    formulas = ["log_prob ~ age + speaker", "log_prob ~ factor(age)"]
    result = SimpleNamespace(name="recognition", rows=rows, formulas=formulas)
    fits = behaviour_tables([result], lambda _: units)["behaviour_fits"].set_index("term")
    assert {"age", "speaker[26]", f"age[{ages[1]}]"} <= set(fits.index)
    assert fits["mean"]["age"] / fits["predictor_sd"]["age"] == pytest.approx(-0.1)


def patched(lost, restored, by_baseline):
    rows = pd.DataFrame({"item": range(len(lost)), "clean": 0.0, "occluded": -np.array(lost)})
    parts = [
        rows.assign(baseline=name, edited=rows["occluded"] + gain)
        for name, gain in (("none", restored), ("elsewhere", by_baseline))
    ]
    whole = pd.concat(parts, ignore_index=True).assign(group=lambda rows: rows["item"], layer=0)
    return with_effects(whole)


def test_patching_is_a_ratio_of_sums_which_no_small_loss_can_sway():
    rows = patched([4, 6, 1e-9, 10], [2, 3, 1, 4], 0.5)
    summary = summarize(rows).set_index("baseline")["value"]
    assert summary.to_dict() == pytest.approx({"none": 0.5, "elsewhere": 0.1, "difference": 0.4})
    assert rows.groupby("baseline")["effect"].mean()["none"] == pytest.approx(0.5)


def test_a_share_of_no_clear_loss_has_no_interval():
    summary = summarize(patched([1, -1, 2, -1.5], [1, 0, 1, 0], 0))
    assert summary[["low", "high"]].isna().all(axis=None)


def test_an_interval_of_few_groups_is_as_wide_as_students():
    values = pd.Series(np.random.default_rng(0).normal(size=6))
    _, low, high = ratio_of_sums(values, 1.0, pd.Series(range(6)))
    assert high - low == pytest.approx(2 * 2.571 * values.sem(), rel=0.1)


def test_a_share_is_uncertain_even_if_every_unit_was_heard():
    rows = pd.DataFrame({"model": "m", "heard": True, "group": range(10)})
    [ends] = summarize(rows)[["low", "high"]].values.tolist()
    assert ends == pytest.approx([0.7225, 1], abs=1e-4)  # Wilson's, for 10 of 10


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_a_probe_on_erased_states_is_at_chance_on_new_units(classes):
    """The eraser, the probe and its test each have units of their own, so chance is two-sided."""
    rng = np.random.default_rng(classes)
    labels = np.tile(np.arange(classes), (3, 6_000 // classes))
    signal = 0.6 * rng.normal(size=(classes, 24))[labels]
    mixed = (signal + rng.normal(size=signal.shape)) @ rng.normal(size=(24, 24)) + 5
    fitted_on, training, test = mixed.astype(np.float32)
    eraser = fit_eraser(fitted_on, pd.Series(labels[0]).astype(str))

    def accuracy(edit):
        probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.01))
        return probe.fit(edit(training), labels[1]).score(edit(test), labels[2])

    assert eraser.rank == classes - 1
    assert accuracy(eraser) == pytest.approx(1 / classes, abs=0.03)
    assert accuracy(random_eraser(eraser, rng)) > 0.85


@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
@pytest.mark.parametrize(("units", "classes"), [(300, 3), (20, 2), (100, None)])
def test_the_eraser_is_that_of_leaces_authors(units, classes):
    """Their package is no dependency, since it cannot be imported with torch 2.16."""
    import torch
    from concept_erasure import LeaceEraser

    rng = np.random.default_rng(units)
    vectors = (rng.normal(size=(units, 32)) * rng.lognormal(size=32) + 3).astype(np.float32)
    labels = pd.Series(
        rng.integers(classes, size=units).astype(str) if classes else rng.random(units)
    )
    concept = pd.get_dummies(labels) if classes else labels
    states, concept = (torch.tensor(np.asarray(one, float)) for one in (vectors, concept))
    theirs = LeaceEraser.fit(states, concept, constrain_cov_trace=False, svd_tol=1e-6)
    assert fit_eraser(vectors, labels)(vectors) == pytest.approx(theirs(states).numpy(), abs=1e-4)
