import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora.errors import InputError
from corpora.units.labels import column_label
from speechprobe.analyses.layers.scores import baseline
from speechprobe.analyses.layers.tasks import Sampling, plan_task
from tests.support.vectors import units_of


def plan(units, **sampling):
    return plan_task(units, column_label(units, "y"), Sampling(**sampling))


@settings(max_examples=5)
@given(st.integers(0, 99), st.integers(3, 40), st.integers(3, 7), st.integers(40, 300))
def test_folds_hold_whole_groups_and_every_unit_is_accounted_for(seed, speakers, folds, most):
    values = np.random.default_rng(seed).choice([*"aaaaaabbbcd", ""], 200)
    units, choices = units_of(200, speakers, y=values), {"folds": folds, "most": most, "seed": seed}
    task = plan(units, **choices)
    probed = units.set_index("item").loc[task.items].assign(fold=task.folds)
    assert probed.groupby("speaker")["fold"].nunique().max() == 1
    assert set(task.folds) == set(range(task.folds.max() + 1)) >= {0, 1, 2}
    assert [task.classes[code] for code in task.outcome.values] == list(probed["y"])
    assert (task.ledger.entered, task.ledger.kept) == (200, len(probed))
    assert len(probed) <= most
    backwards = plan(units[::-1], **choices)
    assert (list(backwards.items), backwards.identity) == (list(task.items), task.identity)


@pytest.mark.parametrize(("balance", "share"), [(True, 0.5), (False, 0.9)])
def test_the_baseline_is_that_of_the_units_scored(balance, share):
    task = plan(units_of(1_000, 10, y=np.arange(1_000) % 10 == 0), most=200, balance=balance)
    assert len(task.items) == 200
    commonest = np.bincount(task.outcome.values).max() / 200
    assert baseline(task.outcome, task.groups).value == commonest == pytest.approx(share, abs=0.05)


def test_rare_classes_and_unread_units_are_left_out_with_their_reasons():
    units = units_of(60, 6, y=[*"ab" * 28, *"cccc"])
    task = plan(units).among(units[3:], Sampling())
    assert (task.classes, len(task.items)) == (["a", "b"], 53)
    assert task.ledger.reasons == {
        "class has under 5 units, or is in one speaker only": 4,
        "a model could not read the unit": 3,
    }


def test_a_recording_is_the_group_only_where_the_speaker_is_unknown():
    units = units_of(60, 6, y=[*"ab" * 30])
    task = plan(units.assign(speaker=["Pat"] * 30 + [None] * 30))
    assert sorted(np.bincount(task.groups)) == [10, 10, 10, 30]


def test_word_types_can_be_held_out_whatever_their_case():
    units = units_of(60, 6, y=[*"ab" * 30], word=["The", "the", "cat", "sat", ""] * 12)
    task = plan(units, group_by="word")
    assert sorted(np.bincount(task.groups)) == [12, 12, 24]
    assert task.ledger.reasons == {"unit has no word": 12}
    with pytest.raises(InputError, match="'pos' is no column"):
        plan(units, group_by="pos")
    with pytest.raises(InputError, match="No unit has a known speaker"):
        plan(units.assign(speaker=None), group_by="speaker")


@pytest.mark.parametrize(
    ("speakers", "values", "message"),
    [
        (6, "a", "'y' has one value, 'a'"),
        (6, np.nan, "No unit has a value of 'y'"),
        (2, [*"ab" * 30], "units of only 2 speakers"),
        (6, [*"a" * 57, *"bbb"], "such as 'b' are too rare for the folds"),
        (6, np.repeat([*"abcdef"], 10), "'y' is constant within each speaker"),
    ],
)
def test_what_cannot_be_probed_names_its_cause(speakers, values, message):
    with pytest.raises(InputError, match=message):
        plan(units_of(60, speakers, y=values))
