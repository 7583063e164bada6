"""Whole analyses, on tones whose phone, pitch and level are planted."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import speechprobe
from corpora.alignment import Timed
from corpora.language.words import word_spans
from speechprobe.align.export import format_textgrid
from speechprobe.recipes.layers.analysing import redraw_layers
from tests.support.browser import PHONE, browser_page, overflowing
from tests.support.builders import forbid_models

pytestmark = [pytest.mark.slow, pytest.mark.online]

TEXT = "See moo see moo."
PHONES = [["S", "IY1"], ["M", "UW1"]] * 2
STEP = 0.15
BANDS = {"IY": range(1, 14), "M": range(1, 3), "UW": range(1, 6)}  # harmonics; S is noise


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    """Four recordings of three segments, with no speakers named, as in GigaSpeech."""
    folder, rng, rows = tmp_path_factory.mktemp("tones"), np.random.default_rng(0), []
    (folder / "grids").mkdir()
    for number in range(12):
        words, phones, parts, hertz = [], [], [], 110 + 10 * number
        for span, names in zip(word_spans(TEXT), PHONES, strict=True):
            words.append(
                Timed(*span, round(len(parts) * STEP, 2), round((len(parts) + 2) * STEP, 2))
            )
            for name in names:
                times = round(len(parts) * STEP, 2), round((len(parts) + 1) * STEP, 2)
                phones.append(Timed(*span, *times, label=name))
                phase = 2 * np.pi * hertz * np.arange(2_400) / 16_000
                voice = sum(np.sin(n * phase) for n in BANDS.get(name.rstrip("1"), ()))
                noise = rng.normal(0, 1 if name == "S" else 0.01, 2_400)
                parts.append(rng.uniform(0.01, 0.05) * (voice + noise))
        soundfile.write(folder / f"{number}.wav", np.concatenate(parts), 16_000)
        (folder / f"grids/{number}.TextGrid").write_text(format_textgrid(TEXT, words, 1.2, phones))
        mood = ["<b>glad</b>", "=sad"][number // 4 % 2]
        rows.append((number, f"{number}.wav", TEXT, f"r{number % 4}", mood, "studio"))
    table = pd.DataFrame(rows, columns=["id", "audio", "text", "recording", "Mood", "room"])
    table.to_csv(folder / "manifest.csv", index=False)
    return {"corpus": folder / "manifest.csv", "aligner": folder / "grids"}


@pytest.fixture(scope="module")
def at_phones(tones, small_whisper, small_lm, tmp_path_factory):
    labels = ["phone", "speaker", "F0", "intensity", "room"]
    models, out = [small_whisper, small_lm], tmp_path_factory.mktemp("layers") / "run"
    settings = {**tones, "label": labels, "model": models, "window": "trim", "folds": 3, "out": out}
    return speechprobe.layers(**settings), settings


def test_phones_from_the_users_tier_are_probed_beside_their_baselines(at_phones, small_whisper):
    results, _ = at_phones
    layers, units = results.table("layers"), results.table("units")
    assert list(layers.columns[:13]) == [
        *("model", "revision", "component", "experiment", "control", "seed", "variant"),
        *("layer", "label", "metric", "value", "low", "high"),
    ]
    main = layers.query("control == 'none'")
    assert set(main["model"] + " " + main["component"]) == {f"{small_whisper.name} encoder"}
    assert set(main["layer"]) == {-1, 0, 1, 2}
    acoustic = layers.query("control == 'acoustic'").set_index("label")
    assert acoustic["metric"].to_dict() == {
        "phone": "accuracy",
        "speaker": "accuracy",
        "f0": "r2",
        "intensity": "r2",
    }
    assert acoustic.loc["phone", ["value", "baseline", "held_out"]].tolist() == [
        1,
        0.25,
        "recording",
    ]
    assert acoustic.loc["intensity", "value"] > 0.9
    assert acoustic.loc["speaker", ["stand_in", "held_out"]].tolist() == ["recording", "segment"]
    planted = 12 * np.log2(1.1 + units["segment"].astype(int) / 10).where(units["phone"] != "S")
    np.testing.assert_allclose(units["label_f0"], planted, atol=0.1)
    funnel = results.table("funnel").set_index("step")
    assert funnel.loc["label: f0", ["entered", "kept"]].tolist() == [96, 72]
    page = (results.folder / "report.html").read_text("utf-8")
    for said in ("unit is unvoiced", "has one value", "which have no phones", "Boersma, P."):
        assert said in page
    assert str(results.folder.parent.parent) not in page


def test_nothing_is_done_twice_and_the_folder_alone_gives_the_report(at_phones, monkeypatch):
    results, settings = at_phones
    shutil.copytree(results.folder, "copy")
    forbid_models(monkeypatch)
    monkeypatch.setattr("speechprobe.analyses.layers.held_out._guess", None)
    fewer = speechprobe.layers(**settings | {"label": "f0", "unit": "phone", "out": "copy"})
    expected = results.table("layers").query("label == 'f0'")
    assert list(fewer.table("layers")["value"]) == list(expected["value"])
    assert not [*Path("copy").glob("**/confusions*")]
    shutil.rmtree("copy/store")
    Path("copy/layers.csv").unlink()
    redraw_layers(Path("copy").resolve())
    assert list(fewer.table("layers")["value"]) == list(expected["value"])


def test_the_report_fits_a_phone(at_phones):
    with browser_page(PHONE) as page:
        page.goto((at_phones[0].folder / "report.html").as_uri())
        assert overflowing(page) == []
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth > 1000).length") == 8


def test_speech_and_text_models_meet_at_words(tones, small_whisper, small_lm):
    results = speechprobe.layers(
        **tones,
        label="mood",
        model=[small_whisper, small_lm],
        window="trim",
        folds=3,
        twins=1,
        seed=1,
        description_length=True,
        out="run",
    )
    layers, similarity = results.table("layers"), results.table("similarity")
    assert set(layers["control"]) == {"none", "untrained", "acoustic"}
    assert set(layers["metric"]) == {"accuracy", "compression", "description_length"}
    twin, trained = (layers.query(f"control == '{c}'")["value"] for c in ("untrained", "none"))
    assert len(twin) == len(trained)
    assert list(twin) != list(trained)
    assert set(similarity["component_a"]) == {"encoder", "decoder", "text"}
    # Both see the same two words in the same four places, whatever the audio.
    inputs = similarity.query("layer_a == layer_b == -1").set_index(["component_a", "component_b"])
    assert inputs["value"]["text", "decoder"] > 0.5
    assert "<b>glad" not in (results.folder / "report.html").read_text("utf-8")
    assert "'=sad" in set(results.table("confusions")["actual"])


def test_frames_average_to_their_unit_and_phones_come_from_timed_words(tones, small_whisper):
    words = speechprobe.select(speechprobe.open_corpus(tones["corpus"]), "[moo]", most=2)
    timed = speechprobe.add_times(words, aligner=tones["aligner"])
    phones = speechprobe.split_into_phones(timed)
    assert list(phones["phone"]) == ["M", "UW"] * 2
    pooled, frames = (
        speechprobe.activations(small_whisper, units, window="trim")
        for units in (phones, speechprobe.split_into_frames(phones))
    )
    for item, vectors in zip(pooled.units["item"], pooled.array(), strict=True):
        its = frames.where(frames.units["part_of"] == item).array()
        assert len(its) in (7, 8)
        np.testing.assert_allclose(its.mean(axis=0), vectors, atol=1e-5)


def test_text_labels_on_a_sample_of_a_corpus(text_corpus, small_lm):
    labels = ["pos", "frequency", "f0", "phone"]
    results = speechprobe.layers(
        corpus=text_corpus, model=small_lm, unit="word", label=labels, max_units=200, folds=3
    )
    units = results.table("units")
    assert set(units.query("word == 'the'")["label_pos"].dropna()) == {"DET"}
    assert units.query("word == 'the'")["label_frequency"].dropna().between(7.5, 7.9).all()
    assert results.table("funnel")["kept"][0] == 100
    assert "selectivity" in set(results.table("layers")["metric"])
    cautions = " ".join(json.loads((results.folder / "run.json").read_text())["notes"]["cautions"])
    assert "'f0' is measured in speech" in cautions
    assert "'phone' is a label of phones" in cautions


def test_a_dropped_file_is_told_of_and_named_without_its_folders(tones, small_lm, caplog):
    table = pd.read_csv(tones["corpus"])
    table["audio"] = [str(tones["corpus"].parent / name) for name in table["audio"]]
    table.loc[0, "audio"] = "lost.wav"
    table.to_csv("manifest.csv", index=False)
    dropped = speechprobe.layers(corpus="manifest.csv", model=small_lm).table("dropped")
    assert dropped["detail"].tolist() == ["lost.wav, from column 'audio' of manifest.csv"]
    assert "Left out 1 of 12 segments: audio file is missing." in caplog.messages


def test_a_column_of_the_users_items_comes_before_a_built_in_label(small_lm):
    rows = [(f"Take {n} to the {w}.", w, w == "park") for n in range(10) for w in ("park", "cat")]
    pd.DataFrame(rows, columns=["text", "word", "place"]).to_csv("items.csv", index=False)
    results = speechprobe.layers(items="items.csv", model=small_lm, label="place")
    assert results.table("layers").query("layer == -1")["value"].tolist() == [1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label": "pitchh"}, "no label or column 'pitchh'"),
        ({"label": "room", "group_by": "town"}, "no label or column 'town'"),
        ({"label": "room"}, "'room' has one value"),
        ({"label": "phone"}, "which have no phones. Use --unit word"),
    ],
)
def test_a_mistake_costs_no_forward_pass(tones, small_lm, monkeypatch, settings, message):
    forbid_models(monkeypatch)
    with pytest.raises(speechprobe.InputError, match=message):
        speechprobe.layers(**tones, model=small_lm, **settings)
