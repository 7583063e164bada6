import json
import random
import shutil

import numpy as np
import pandas as pd
import pytest

import speechprobe
from speechprobe import InputError
from speechprobe.keys import KEY_COLUMNS
from speechprobe.models.families.language import LanguageModel
from speechprobe.recipes.verb_particle.forecast import forecast
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.settings.given import gather_settings
from tests.support.builders import cli, flags, forbid_models, save_language_model, write_text_corpus

pytestmark = pytest.mark.online

ODD = ["=SUM(A1) and then she picked up the pen.", "He looked up <script>alert(1)</script> null."]


@pytest.fixture(scope="module")
def finished(tmp_path_factory, small_lm):
    folder = tmp_path_factory.mktemp("study")
    corpus = write_text_corpus(
        folder / "corpus.jsonl", [*ODD, *(f"They shored up wall {n}." for n in range(5))]
    )
    settings = {"min_per_phrase": 5, "control": "untrained", "twins": 2, "projection_width": 8}
    return speechprobe.run(
        until="analyze", corpus=corpus, model=small_lm, out=folder / "run", **settings
    )


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished.folder, tmp_path / "copy")


def test_both_experiments_run_with_every_control(finished):
    effects = finished.table("effects")
    assert list(effects.columns[:15]) == [
        *KEY_COLUMNS,
        "formula",
        "layer",
        "term",
        "mean",
        "sd",
        "q2.5",
        "q97.5",
        "p_gt_0",
    ]
    for experiment in ("standalone", "subword"):
        own = effects[effects["experiment"] == experiment]
        assert set(own["control"]) - {"placebo"} == {
            "none",
            "untrained",
            "shuffled",
            "permuted",
            "resampled",
            "dimensions",
        }
        assert set(own.query("control == 'none'")["layer"]) == {0, 1, 2}
    assert finished.table("differences")["twins"].unique().tolist() == [2]
    logits = finished.table("logits")
    assert not logits.duplicated([*KEY_COLUMNS, "layer", "item"]).any()
    logits = logits.query("control != 'placebo'").dropna(subset="freq")
    assert len({frozenset(own) for _, own in logits.groupby(KEY_COLUMNS)["item"]}) == 1


def test_spans_hold_in_the_tables_and_text_stays_text(finished):
    items = finished.table("items")
    assert all(row.text[row.char_start : row.char_end] == row.word for row in items.itertuples())
    assert f"'{ODD[0]}" in set(items["text"])
    assert set(finished.table("logits").query("control != 'placebo'")["item"]) < set(items["item"])


def test_what_enters_a_step_is_kept_or_dropped(finished):
    funnel, dropped = finished.table("funnel").set_index("step"), finished.table("dropped")
    counts = dropped.groupby("step")["count"].sum().reindex(funnel.index, fill_value=0)
    assert (funnel["entered"] == funnel["kept"] + counts).all()
    assert funnel["kept"]["reserve"] == len(finished.table("items"))
    analysed = finished.table("logits").query("control == 'none'").dropna(subset="freq")["item"]
    assert funnel["kept"]["analyze: small-lm text subword"] == analysed.nunique()
    shored = finished.table("items").query("phrase == 'shored up'")["item"]
    assert dropped["reason"][dropped["id"].isin(shored)].str.contains("infinite").sum() == 2 * 5


def test_logits_are_a_plain_probe_on_plain_vectors(finished, small_lm):
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from textprobe.loading import load_language_model

    network, tokenizer = load_language_model(small_lm)
    items = finished.table("items").query(
        "experiment == 'standalone' and not text.str.startswith(\"'\")"
    )

    def vector(row):
        encoded = tokenizer(row.text, return_tensors="pt")
        return (
            network(encoded["input_ids"])
            .last_hidden_state[0, encoded.char_to_token(row.char_end - 1)]
            .tolist()
        )

    vectors, is_training = np.array([*map(vector, items.itertuples())]), items["split"] == "train"
    probe = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        vectors[is_training], items["role"][is_training] != "negative"
    )
    expected = pd.Series(probe.decision_function(vectors), items["item"])
    ours = finished.table("logits").query(
        "control == 'none' and experiment == 'standalone' and layer == 2"
    )
    ours = ours[ours["item"].isin(expected.index)]
    np.testing.assert_allclose(ours["logit"], expected[ours["item"]], atol=1e-3)


def test_a_rerun_and_new_counts_load_no_model(finished, copy, monkeypatch):
    forbid_models(monkeypatch)
    again = speechprobe.run(until="probe", out=copy)
    pd.testing.assert_frame_equal(again.table("effects"), finished.table("effects"))
    counts = finished.table("phrases")[["phrase", "phrase_count", "verb_count"]].drop_duplicates(
        "phrase"
    )
    counts.assign(verb_count=counts["verb_count"] * 2).to_csv("counts.csv")
    logits = (
        speechprobe.run(until="probe", out=copy, counts="counts.csv")
        .table("logits")
        .query("control == 'none'")
    )
    assert set(logits["verb_count"].dropna()) == set(counts["verb_count"] * 2)


def test_new_counts_replace_a_models_own_and_withdraw_the_old_draws(copy, small_lm):
    own = {"name": str(small_lm), "counts": "packaged"}
    speechprobe.run(until="probe", out=copy, model=[own], control="none", save_draws=True)
    assert list(copy.glob("draws/*.nc"))
    logits = speechprobe.run(until="probe", out=copy, counts="corpus").table("logits")
    assert logits["phrase_count"].max() < 10
    assert not list(copy.glob("draws/*.nc"))


def test_a_test_item_without_a_vector_is_dropped_with_its_reason(
    text_corpus, small_lm, monkeypatch
):
    real = LanguageModel.forward

    def overflow(model, batch):
        rows = [row for row in batch if model.tokenizer.decode(row.tokens) == "She picked up"]
        ids = {id for row in rows for id in row.positions}
        return [
            r._replace(vectors=r.vectors * np.inf) if r.id in ids else r for r in real(model, batch)
        ]

    monkeypatch.setattr(LanguageModel, "forward", overflow)
    settings = {"min_per_phrase": 5, "control": "none", "experiment": "standalone"}
    results = speechprobe.run(until="probe", corpus=text_corpus, model=small_lm, **settings)
    assert results.table("dropped")["reason"].str.contains("overflowed").sum() == 1
    assert results.table("phrases").set_index("phrase")["items"]["picked up"] == 4


def test_probe_notices_that_a_local_model_has_changed(text_corpus, tmp_path):
    settings = {"min_per_phrase": 5, "control": "none", "experiment": "standalone"}
    model = save_language_model(tmp_path / "model", seed=1)
    before = speechprobe.run(until="probe", corpus=text_corpus, model=model, **settings).table(
        "logits"
    )
    save_language_model(model, seed=2)
    after = speechprobe.run(until="probe").table("logits")
    assert not np.allclose(after["logit"], before["logit"])
    shutil.rmtree(model)
    pd.testing.assert_frame_equal(speechprobe.run(until="probe").table("logits"), after)


def test_a_second_model_adds_rows_and_new_items_withdraw_the_old_ones(copy, tmp_path, small_lm):
    other = save_language_model(tmp_path / "other", seed=1)
    results = speechprobe.run(
        until="probe", out=copy, model=other, control="none", experiment="standalone"
    )
    assert set(results.table("effects")["model"]) == {"small-lm", "other"}
    assert len(results.table("agreement")) == 1
    results = speechprobe.run(until="probe", out=copy, max_per_phrase=4)
    assert set(results.table("logits")["model"]) == {"other"}
    assert results.table("logits").query("layer == 0").groupby("phrase").size().max() == 4
    speechprobe.run(until="align", out=copy, seed=1)
    assert not (copy / "effects.csv").exists()


def test_the_sample_ignores_the_order_of_the_corpus(text_corpus, tmp_path):
    lines = text_corpus.read_text("utf-8").splitlines(keepends=True)
    (tmp_path / "shuffled.jsonl").write_text(
        "".join(random.Random(0).sample(lines, len(lines))), "utf-8"
    )
    first, second = (
        speechprobe.run(until="align", corpus=c, min_per_phrase=2, max_per_phrase=3)
        for c in (text_corpus, "shuffled.jsonl")
    )
    pd.testing.assert_frame_equal(first.table("items"), second.table("items"))
    with pytest.raises(InputError, match="several runs: runs/corpus-"):
        speechprobe.run(until="probe")


def test_another_target_in_one_long_document(text_corpus, tmp_path, small_lm):
    text = " ".join(
        json.loads(line)["text"] for line in text_corpus.read_text("utf-8").splitlines()
    )
    (tmp_path / "one.jsonl").write_text(
        json.dumps({"text": text.replace(" up", " down").replace("Up ", "Down ")})
    )
    settings = {
        "target": "Down",
        "min_per_phrase": 3,
        "control": "none",
        "experiment": "standalone",
    }
    results = speechprobe.run(until="probe", corpus="one.jsonl", model=small_lm, **settings)
    assert set(results.table("items").query("role != 'negative'")["word"].str.lower()) == {"down"}
    assert "looked down" in set(results.table("logits")["phrase"])


@pytest.mark.slow
def test_a_report_in_bfloat16_says_what_that_costs(text_corpus, small_lm):
    study = flags(corpus=text_corpus, model=small_lm, min_per_phrase=5, control="none")
    done = cli("probe", *study, *flags(dtype="bfloat16", experiment="standalone"))
    assert "whose rounding can move a slope" in done.stdout


def test_a_dry_run_counts_the_items_and_loads_no_model(finished, monkeypatch, small_lm):
    forbid_models(monkeypatch)
    corpus = json.loads((finished.folder / "run.json").read_text())["settings"]["corpus"]
    lines = list(
        forecast(
            gather_settings(
                StudySettings, None, {"corpus": corpus, "model": small_lm, "min_per_phrase": 5}
            )
        )
    )
    assert f"{(finished.table('items')['split'] == 'test').sum()} test items" in lines[0]
    assert "a verdict needs 100" in lines[1]
    assert [line.split()[0] for line in lines[2:]] == ["Time", "Disk:"]
    [_, refusal] = forecast(
        gather_settings(StudySettings, None, {"corpus": corpus, "model": small_lm})
    )
    assert refusal.startswith("That is not enough. No phrase has 20 usable items")
