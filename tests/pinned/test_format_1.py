"""What users stored with release 0.1.0 still opens, whole."""

import json
import os
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import speechprobe
from corpora.opening import SAMPLE_FOLDER
from speechprobe.keys import KEY_COLUMNS
from speechprobe.recipes.prediction.predicting import redraw_prediction
from speechprobe.recipes.training.settings import TrainingSettings
from speechprobe.recipes.training.steps import train_model
from speechprobe.runs.folder import read_record
from speechprobe.settings.groups import ModelSettings
from tests.support.builders import forbid_models
from textprobe.checkpoints import list_checkpoints
from textprobe.training.presets import PRESETS

pytestmark = pytest.mark.slow

PINNED = Path(__file__).parent
UNBROKEN_LOSS = 8.992492  # of the same training run, when release 0.1.0 was left to finish it


def unpack(name, folder):
    with tarfile.open(PINNED / f"{name}-format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")


def by_name(table):
    """A local model's rows were named by its path."""
    return table.assign(model=table["model"].str.removeprefix("/tmp/lab/"))


@pytest.fixture
def lab(tmp_path):
    """Each folder is told where it was made, so that its inputs are looked for beside it."""
    unpack("runs", tmp_path)
    for name in ("run", "prediction"):
        file = tmp_path / name / "run.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"location": f"/tmp/lab/{name}"}))
    return tmp_path


@pytest.mark.parametrize("has_store", [True, False])
def test_a_study_is_reported_again_with_no_corpus_and_no_model(lab, monkeypatch, has_store):
    forbid_models(monkeypatch)
    shutil.rmtree(lab / "corpus")
    if not has_store:
        shutil.rmtree(lab / "run/store")
    old = speechprobe.Results(lab / "run")
    before = {name: old.table(name) for name in ("logits", "effects", "probes", "items", "funnel")}
    results = speechprobe.run(until="report", out="run")
    for name in ("logits", "effects", "probes"):
        ours = results.table(name)[before[name].columns]
        ours = ours.dropna(subset="freq", ignore_index=True) if name == "logits" else ours
        pd.testing.assert_frame_equal(ours, by_name(before[name]), check_dtype=False, atol=1e-6)
    pd.testing.assert_frame_equal(results.table("items")[before["items"].columns], before["items"])
    pd.testing.assert_frame_equal(results.table("funnel"), before["funnel"])
    page = (lab / "run/report.html").read_text("utf-8")
    assert ("packaged table" in page, "<audio" in page, "/tmp/lab" in page) == (True, True, False)
    assert "Not checked: untrained twins; other words after a verb" in page
    assert json.loads((lab / "run/run.json").read_text())["format_version"] == 2
    pd.testing.assert_frame_equal(
        speechprobe.run(until="analyze", out="run").table("logits"), results.table("logits")
    )


@pytest.mark.online
def test_a_study_goes_on_from_its_stored_vectors(lab, monkeypatch):
    shutil.copytree(SAMPLE_FOLDER / "audio", lab / "corpus/audio")
    for file in (lab / "corpus/audio").iterdir():
        os.utime(file, ns=(10**18, 10**18))
    before = by_name(speechprobe.Results(lab / "run").table("logits")).query("control == 'none'")
    forbid_models(monkeypatch)
    settings = {"model": "openai/whisper-tiny", "component": "encoder", "control": "none"}
    after = speechprobe.run(until="probe", out="run", **settings).table("logits")
    joined = before.merge(after, "left", [*KEY_COLUMNS, "layer", "item"])
    assert set(joined["model"]) == {"openai/whisper-tiny", "small-lm"}
    pd.testing.assert_series_equal(
        joined["logit_y"], joined["logit_x"], check_names=False, atol=1e-3
    )


def test_a_prediction_is_redrawn_and_keeps_a_model_that_is_gone(lab, monkeypatch):
    forbid_models(monkeypatch)
    results = speechprobe.Results(lab / "prediction")
    before = {name: by_name(results.table(name)) for name in ("scores", "contributions")}
    report = redraw_prediction(lab / "prediction").report.read_text("utf-8")
    assert "Training contributes" in report
    assert "intervals are too narrow" in report
    assert "jackknife" not in report
    speechprobe.predict(out="prediction")
    for name, table in before.items():
        pd.testing.assert_frame_equal(results.table(name)[table.columns], table)


@pytest.mark.online
def test_a_training_folder_resumes_elsewhere_and_is_swept(tmp_path, monkeypatch, text_corpus):
    unpack("training", tmp_path)
    small = replace(PRESETS["tiny"], hidden=4, heads=1, layers=2, feed_forward=8)
    monkeypatch.setitem(PRESETS, "tiny", small)
    sizes = {"tokens_per_step": 512, "tokens": 512 * 8, "checkpoint_tokens": 512 * 4}
    settings = {"preset": "tiny", "device": "cpu", "out": "training", **sizes}
    with pytest.raises(speechprobe.InputError, match="its corpus differs"):
        train_model(TrainingSettings(corpus=str(text_corpus), **settings))
    train_model(TrainingSettings(corpus="training.jsonl", **settings))
    record = json.loads((tmp_path / "training/training.json").read_text())
    assert record["validation_loss"] == pytest.approx(UNBROKEN_LOSS, abs=1e-4)

    study = {"min_per_phrase": 5, "experiment": "standalone", "control": "none"}
    results = speechprobe.run(until="analyze", corpus=text_corpus, model="training", **study)
    seen = list(results.table("sweep")["tokens_seen"].unique())
    assert seen == list(list_checkpoints(tmp_path / "training")) == [0, 2_048, 4_096]


@pytest.mark.parametrize("change", [{"max_per_phrase": 2}, {"seed": 1}, {"min_per_phrase": 4}])
def test_the_settings_of_a_stopped_command_are_not_taken_for_those_of_the_tables(lab, change):
    record = json.loads((lab / "run/run.json").read_text())
    record["settings"] |= change
    (lab / "run/run.json").write_text(json.dumps(record))
    shutil.rmtree(lab / "corpus")
    with pytest.raises(speechprobe.InputError, match="There is no corpus at"):
        speechprobe.run(until="report", out="run")


def test_a_study_file_with_no_dtype_goes_on_in_float32(lab, monkeypatch):
    monkeypatch.setattr("speechprobe.models.precision.fastest_dtype", lambda _: "float16")
    assert read_record(lab / "run").models.speech_dtype(ModelSettings()) == "float32"
