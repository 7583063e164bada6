from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from speechprobe import InputError, probe
from tests.support.vectors import planted, units_of

pytestmark = pytest.mark.slow

UNITS, SPEAKERS = 300, 30


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Every layer holds the speaker, and layer 1 holds `pitch` too."""
    rng = np.random.default_rng(0)
    units = units_of(UNITS, SPEAKERS, pitch=rng.normal(size=UNITS))
    vectors = rng.normal(size=(UNITS, 3, 34))
    vectors[np.arange(UNITS), :, units["speaker"]] += 8
    vectors[:, 1, -1] += 3 * units["pitch"]
    units = units.assign(
        is_high=units["pitch"] > 0,
        town=np.where(units["speaker"] % 2, "north", "south"),
        coin=rng.permutation(UNITS) % 2,
    )
    return planted(tmp_path_factory.mktemp("planted"), vectors, units)


def rows(table, metric):
    return table[table["metric"] == metric].set_index("layer")


def test_a_planted_label_is_found_in_its_layer_alone(read):
    table = probe(read, ["pitch", "is_high"], description_length=True)
    numeric, classes = rows(table, "r2"), rows(table, "accuracy")
    assert 0.8 < numeric["value"][1] < 0.9  # the signal's share of the variance
    assert 0.8 < classes["value"][1] < 0.92  # the best that any probe could do is 0.9
    for found in (numeric, classes):
        assert list(found["low"] > found["baseline"]) == [False, True, False]
    assert list(rows(table, "compression")["value"] > 1.05) == [False, True, False]
    peaks = table.peaks[["label", "layer", "tied", "credible"]].to_numpy().tolist()
    assert peaks == [["pitch", 1, "[1]", True], ["is_high", 1, "[1]", True]]
    right = table.confusions.query("actual == predicted")["count"].sum()
    assert right / table.confusions["count"].sum() == pytest.approx(classes["value"][1])
    shown = table.maps.query("label == 'pitch'")
    assert shown["x"].corr(shown["value"]) > 0.85


def test_random_labels_score_at_chance_and_do_not_compress(read):
    table = probe(read, "coin", description_length=True)
    found = rows(table, "accuracy")
    assert ((found["low"] < 0.5) & (found["high"] > 0.5) & (found["baseline"] == 0.5)).all()
    assert rows(table, "compression")["value"].between(0.85, 1.05).all()
    assert not table.peaks[["above_baseline", "credible"]].any(axis=None)


def test_what_only_the_speaker_gives_away_is_lost_with_speakers_held_out(read, caplog):
    assert probe(read, "town", "segment")["value"].min() > 0.7
    table = probe(read, "town", description_length=True)
    found = rows(table, "accuracy")
    assert ((found["low"] < 0.5) & (found["high"] > 0.5)).all()
    assert found["value"].mean() == pytest.approx(0.5, abs=0.06)
    assert rows(table, "compression")["value"].max() < 1.05
    assert "'town' is constant within each speaker, so its score rests on 30" in caplog.text


def test_unknown_speakers_are_told_by_their_recordings(read, caplog):
    unknown = replace(read, units=read.units.assign(speaker=None)).where(read.units.index < 100)
    table = probe(unknown, ["speaker", "pitch"]).groupby("label").first()
    assert table.loc["speaker", ["stand_in", "held_out"]].tolist() == ["recording", "segment"]
    assert table.loc["speaker", "value"] > 0.9
    assert table.loc["pitch", "held_out"] == "recording"
    assert "the recording stands in" in caplog.text


def test_selectivity_tells_a_feature_from_a_list_of_words(tmp_path):
    """Layer 0 holds each word's identity, and layer 1 only its class."""
    rng = np.random.default_rng(0)
    words = rng.integers(30, size=UNITS)
    units = units_of(UNITS, 10, word=[f"w{n}" for n in words], kind=np.where(words % 2, "a", "b"))
    vectors = 6 * np.eye(30)[np.stack([words, words % 2], axis=1)] + rng.normal(size=(UNITS, 2, 30))
    table = probe(planted(tmp_path, vectors, units), "kind", folds=3)
    assert rows(table, "accuracy")["value"].min() > 0.85
    selectivity = rows(table, "selectivity")
    assert selectivity["low"][0] < 0 < selectivity["high"][0] < 0.25 < selectivity["low"][1]


def test_any_estimator_can_be_the_probe(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(UNITS, 1, 2))
    read = planted(tmp_path, vectors, units_of(UNITS, 10, xor=vectors.prod(axis=2)[:, 0] > 0))
    assert probe(read, "xor")["value"][0] < 0.65
    assert probe(read, "xor", estimator=KNeighborsClassifier())["value"][0] > 0.9
    with pytest.raises(InputError, match="'segment_number' needs a regressor"):
        probe(
            read.of(read.units.assign(segment_number=range(UNITS))),
            "segment_number",
            estimator=KNeighborsClassifier(),
        )


def test_a_label_that_fails_costs_only_itself_and_gaps_are_counted(read, caplog):
    units = read.units.assign(same="a", gappy=read.units["pitch"].shift(7))
    table = probe(read.of(units), ["same", "gappy"])
    assert set(zip(table["label"], table["units"], strict=True)) == {("gappy", UNITS - 7)}
    assert "'same' has one value, 'a'" in caplog.text
    assert "'gappy' leaves out 7 of 300 units" in caplog.text


def test_models_are_compared_on_the_same_units(read):
    other = replace(read, model="other").where(read.units.index >= 50)
    table = probe([read, other], "pitch")
    first, second = (found[["value", "units"]].to_numpy() for _, found in table.groupby("model"))
    assert (first == second).all()
    with pytest.raises(InputError, match="is there twice"):
        probe([read, read], "pitch")


def test_a_probe_is_fitted_once_but_again_for_a_changed_label(read, tmp_path, monkeypatch):
    first = probe(read, "pitch", store=tmp_path)
    shuffled = read.of(read.units.assign(pitch=read.units["pitch"].to_numpy()[::-1]))
    assert probe(shuffled, "pitch", store=tmp_path)["value"].max() < 0.1
    monkeypatch.delattr("speechprobe.analyses.layers.held_out.held_out_predictions")
    assert probe(read, "pitch", store=tmp_path).equals(first)


def test_results_draw_themselves(read):
    table = probe(read, ["pitch", "is_high"])
    pages = [drawn._repr_html_() for drawn in (table, table.confusions, table.maps)]
    assert [page.count("data:image/png") for page in pages] == [1, 1, 2]
    assert [axes.get_title() for axes in table.figures()[0].axes] == ["pitch", "is_high"]
    assert type(table[["layer"]]) is pd.DataFrame


def test_a_language_model_is_not_tested_on_sentences_that_it_was_trained_on(tmp_path, caplog):
    """Six speakers read the same 40 sentences, each of which has a random class."""
    rng, sentence = np.random.default_rng(0), np.arange(240) % 40
    units = units_of(240, 6, text=sentence.astype(str), coin=rng.permutation(40)[sentence] % 2)
    vectors = rng.normal(size=(40, 1, 64))[sentence]
    found = probe(planted(tmp_path, vectors, units, component="text"), "coin").iloc[0]
    assert found["low"] < 0.5 < found["high"]
    assert found["units"] == 40
    assert "only recognise the text" not in caplog.text
    assert probe(planted(tmp_path, vectors, units), "coin")["value"][0] == 1
    assert "only recognise the text" in caplog.text


def test_the_users_own_items_can_be_held_out(read):
    units = read.units.assign(items_item=np.arange(UNITS) % 7)
    assert set(probe(replace(read, units=units), "pitch", "item")["groups"]) == {7}
