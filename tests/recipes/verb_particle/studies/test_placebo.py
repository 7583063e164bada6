"""A text study that is large enough for placebo words and a verdict."""

import json
import random
import shutil

import numpy as np
import pandas as pd
import pytest

import speechprobe
from corpora.language.lemmas import verb_lemma
from tests.support.builders import forbid_models, save_language_model

pytestmark = [pytest.mark.online, pytest.mark.slow]

VERBS = [
    "picked",
    "lifted",
    "pulled",
    "pushed",
    "cleaned",
    "packed",
    "locked",
    "opened",
    "filled",
    "folded",
    "tied",
    "held",
]
THINGS = [
    "box",
    "bag",
    "door",
    "coat",
    "cart",
    "book",
    "chair",
    "rope",
    "lamp",
    "desk",
    "sack",
    "gate",
]
PEOPLE = [
    "Anna",
    "Boris",
    "Clara",
    "David",
    "Elena",
    "Frank",
    "Greta",
    "Henry",
    "Irene",
    "James",
    "Karen",
    "Louis",
]
STUDY = {"min_per_phrase": 3, "standalone": "any", "experiment": "standalone", "positives": 120}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, small_lm):
    folder, rng = tmp_path_factory.mktemp("placebo"), random.Random(0)

    def sentence(pattern):
        verbs, things = rng.sample(VERBS, 2), rng.sample(THINGS, 2)
        return pattern.format(rng.choice(PEOPLE), *verbs, *things)

    texts = [sentence("{0} {1} the {3} and {2} up my {4}.") for _ in range(150)]
    texts += [sentence("Near the {3}, {0} {1} my {4} up.") for _ in range(200)]
    corpus, counts = folder / "corpus.jsonl", folder / "counts.csv"
    corpus.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    rows = [(f"{v} {w}", rng.randrange(5, 500), 9_000) for v in VERBS[1:] for w in ("up", "the")]
    table = pd.DataFrame(rows, columns=["phrase", "phrase_count", "verb_count"])
    table.assign(verb_count=table["verb_count"] * (1 + table.index // 2)).to_csv(
        counts, index=False
    )
    settings = {"counts": str(counts), "second_counts": "none", "out": folder / "run", **STUDY}
    return speechprobe.run(until="analyze", corpus=corpus, model=small_lm, **settings)


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished.folder, tmp_path / "copy")


def test_placebo_rows_cannot_be_taken_for_the_targets(finished):
    logits = finished.table("logits")
    target = logits.query("control == 'none' and variant == 'none'")
    placebo = logits.query("control == 'placebo'")
    for table in (target, finished.table("items").dropna(subset="phrase")):
        assert table["phrase"].str.endswith(" up").all()
    assert set(placebo["variant"]) == {"the"}
    assert placebo["phrase"].str.endswith(" the").all()
    assert set(placebo["item"]) < set(finished.table("placebo_items")["item"])


def test_placebos_change_no_item_or_logit_of_the_target(finished, copy):
    shutil.rmtree(copy / "store/vectors")
    without = speechprobe.run(until="probe", out=copy, control="none")
    pd.testing.assert_frame_equal(without.table("items"), finished.table("items"))
    before = finished.table("logits").query("control == 'none'")
    np.testing.assert_allclose(without.table("logits")["logit"], before["logit"], atol=1e-2)
    assert "placebo" in without.table("verdicts")["not_run"][0]


def test_only_controls_that_did_something_are_counted(finished):
    checks = finished.table("checks").query("term == 'freq'").fillna({"name": ""})
    checks = checks.set_index(["check", "name"])
    counted = [("verb", ""), ("permuted", ""), ("shuffled", ""), ("placebo", "the")]
    assert list(checks.dropna(subset="passed").index) == counted
    assert "no wider than the projection" in checks["note"]["dimensions", ""]
    assert "too few items" in checks["note"]["placebo", "his"]
    assert 400 * checks["p"]["shuffled", ""] == pytest.approx(
        round(400 * checks["p"]["shuffled", ""])
    )
    assert set(finished.table("verdicts")["retrainings"]) == {99}


def test_an_item_without_counts_keeps_its_logit_and_is_stated_as_lost(finished):
    items = finished.table("items").query("split == 'test'").set_index("item")
    logits = finished.table("logits").query("control == 'none' and layer == 2").set_index("item")
    assert logits["segment"].to_dict() == items["segment"].to_dict()
    assert list(items["lemma"]) == [verb_lemma(phrase.split()[0]) for phrase in items["phrase"]]
    lost = logits[logits["freq"].isna()]
    assert set(lost["phrase"]) == {"picked up"}
    assert lost["logit"].notna().all()
    verdict = finished.table("verdicts").iloc[0]
    assert (verdict["items"], verdict["items_lost"]) == (len(items) - len(lost), len(lost))


def test_the_verdict_needs_only_the_run_folder(finished, copy, monkeypatch):
    forbid_models(monkeypatch)
    shutil.rmtree(copy / "store")
    again = speechprobe.run(until="report", out=copy)
    for name in ("verdicts", "checks"):
        pd.testing.assert_frame_equal(again.table(name), finished.table(name))


def test_a_second_model_without_controls_leaves_the_first_its_placebos(copy, tmp_path):
    other = save_language_model(tmp_path / "other", seed=1)
    logits = speechprobe.run(until="probe", out=copy, model=other, control="none").table("logits")
    assert set(logits.query("control == 'placebo'")["model"]) == {"small-lm"}
