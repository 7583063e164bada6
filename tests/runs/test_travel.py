"""A run folder is enough for its tables and report, and moving things repeats no work."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import speechprobe
from speechprobe import InputError
from tests.support.builders import forbid_models, save_language_model
from textprobe.checkpoints import checkpoint_path

pytestmark = pytest.mark.online

TABLES = ("items", "funnel", "dropped", "probes", "logits", "effects", "smooths")
SETTINGS = {"min_per_phrase": 2, "control": "none", "window": "trim"}


@pytest.fixture(scope="module")
def original(tmp_path_factory, speech_corpus, small_whisper, small_lm):
    """A project whose run has two local models and one recording missing."""
    home = tmp_path_factory.mktemp("first home")
    corpus = shutil.copytree(speech_corpus, home / "corpus")
    (corpus / "audio/SYN0000000003.opus").unlink()
    whisper, lm = (shutil.copytree(model, home / model.name) for model in (small_whisper, small_lm))
    inputs = {"corpus": corpus, "aligner": corpus / "times.ctm", "out": home / "run"}
    speechprobe.run(until="probe", model=whisper, component="encoder", **inputs, **SETTINGS)
    return speechprobe.run(until="analyze", out=home / "run", model=lm, counts="packaged")


@pytest.fixture
def project(original, tmp_path):
    """A copy of all of it, without the times at which its files were written."""
    return shutil.copytree(original.folder.parent, tmp_path / "project", copy_function=shutil.copy)


def assert_same_tables(results, expected):
    for name in TABLES:
        pd.testing.assert_frame_equal(results.table(name), expected.table(name), obj=name)


def test_a_coauthor_redraws_the_report_from_the_run_folder_alone(original, tmp_path, monkeypatch):
    run = shutil.copytree(
        original.folder, tmp_path / "sent", ignore=shutil.ignore_patterns("store")
    )
    record = (run / "run.json").read_text().replace(str(original.folder.parent), "/not/here")
    (run / "run.json").write_text(record)
    forbid_models(monkeypatch)
    results = speechprobe.run(until="report", out=run)
    assert_same_tables(results, original)
    assert set(results.table("effects")["model"]) == {"small-whisper", "small-lm"}
    assert "<audio" in (run / "report.html").read_text("utf-8")

    refitted = speechprobe.run(until="analyze", out=run, formula="logit ~ position + (1|phrase)")
    assert "position" in set(refitted.table("effects")["term"])
    shown = [file for file in run.rglob("*.*") if file.suffix in (".csv", ".html", ".tex")]
    assert not [f for f in shown if str(original.folder.parent) in f.read_text("utf-8")]
    assert "audio/SYN0000000003.opus" in set(results.table("dropped")["detail"])


def test_a_missing_recording_does_not_make_report_rewrite_the_numbers(original, project):
    for file in (project / "corpus/audio").iterdir():
        file.unlink()
    assert_same_tables(speechprobe.run(until="analyze", out=project / "run"), original)


def test_deleting_the_store_erases_no_earlier_model(original, project):
    shutil.rmtree(project / "run/store")
    shutil.rmtree(project / "small-whisper")
    speechprobe.run(until="probe", out=project / "run")
    assert_same_tables(speechprobe.run(until="analyze", out=project / "run"), original)


def test_copies_and_moves_repeat_no_work_and_a_change_is_still_noticed(
    original, project, monkeypatch
):
    corpus = (project / "corpus").rename(project / "renamed")
    (project / "models").mkdir()
    whisper = (project / "small-whisper").rename(project / "models/small-whisper")
    shutil.rmtree(project / "run/kept")
    moved = {"corpus": corpus, "aligner": corpus / "times.ctm", "out": project / "run"}
    aligned = set((project / "run/store/align").rglob("*"))
    with monkeypatch.context() as patch:
        forbid_models(patch)
        results = speechprobe.run(until="probe", model=whisper, component="encoder", **moved)
    assert set((project / "run/store/align").rglob("*")) == aligned
    before = results.table("logits")
    pd.testing.assert_frame_equal(before, original.table("logits").query("component == 'encoder'"))

    weights = whisper / "model.safetensors"
    state, data = weights.stat(), bytearray(weights.read_bytes())
    data[-2] ^= 1
    weights.write_bytes(data)
    os.utime(weights, ns=(state.st_atime_ns, state.st_mtime_ns))
    after = speechprobe.run(until="probe", component="encoder", out=project / "run").table("logits")
    assert set(after["revision"]).isdisjoint(before["revision"])


def test_a_copied_project_uses_its_own_inputs(project):
    speechprobe.run(until="align", out=project / "run")
    settings = json.loads((project / "run/run.json").read_text())["settings"]
    assert Path(settings["corpus"]) == project / "corpus"


def test_a_moved_corpus_gets_a_new_default_folder_that_borrows_the_work(
    text_corpus, small_lm, monkeypatch
):
    study = {"model": small_lm, "min_per_phrase": 5, "control": "none", "experiment": "standalone"}
    first = speechprobe.run(until="probe", corpus=text_corpus, **study)
    forbid_models(monkeypatch)
    second = speechprobe.run(until="probe", corpus=shutil.copy(text_corpus, "copy.jsonl"), **study)
    assert second.folder != first.folder
    pd.testing.assert_frame_equal(second.table("logits"), first.table("logits"))


def test_two_models_in_folders_of_one_name_stay_apart(text_corpus, tmp_path):
    study = {"min_per_phrase": 5, "control": "none", "experiment": "standalone", "out": "run"}
    for seed in (1, 2):
        model = save_language_model(tmp_path / f"seed{seed}/final", seed=seed)
        results = speechprobe.run(until="probe", corpus=text_corpus, model=model, **study)
        shutil.rmtree(model)
    assert set(results.table("effects")["model"]) == {"final", "seed2/final"}


def test_a_folder_stays_with_its_corpus(project, text_corpus):
    with pytest.raises(InputError, match="holds a run on"):
        speechprobe.run(until="align", corpus=text_corpus, out=project / "run")


def test_trainings_that_start_alike_stay_apart_and_a_new_one_voids_the_old(text_corpus, tmp_path):
    def train(folder, seeds):
        shutil.rmtree(folder, ignore_errors=True)
        for tokens, seed in seeds.items():
            save_language_model(checkpoint_path(folder, tokens), seed=seed)
        (folder / "training.json").write_text("{}")
        study = {"min_per_phrase": 5, "control": "none", "experiment": "standalone", "out": "run"}
        sweep = speechprobe.run(until="probe", corpus=text_corpus, model=folder, **study).table(
            "sweep"
        )
        return sweep.groupby("model")["tokens_seen"].agg(set).to_dict()

    train(tmp_path / "low/baby", {0: 0, 200: 1})
    assert train(tmp_path / "high/baby", {0: 0, 200: 2}) == {
        "baby": {0, 200},
        "high/baby": {0, 200},
    }
    assert train(tmp_path / "low/baby", {0: 0, 50: 3}) == {"baby": {0, 50}, "high/baby": {0, 200}}
