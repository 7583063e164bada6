"""What a run folder remembers, and what a study file overrules."""

import json
import logging
import shutil
from pathlib import Path

import pandas as pd
import pytest

import speechprobe
from speechprobe import InputError
from tests.support.builders import ROOT, forbid_models, planted_logits, save_language_model

pytestmark = pytest.mark.online


@pytest.fixture
def study(text_corpus, small_lm):
    lines = [f'corpus = "{text_corpus}"', f'model = "{small_lm}"', "min_per_phrase = 3"]
    Path("study.toml").write_text(
        "\n".join([*lines, 'experiment = "standalone"\ncontrol = "none"\n'])
    )
    return Path("study.toml")


def remembered(run="run"):
    return json.loads(Path(run, "run.json").read_text())["settings"]


def test_a_study_file_gives_what_a_fresh_folder_would(study, tmp_path, monkeypatch):
    other = save_language_model(tmp_path / "other", seed=1)
    pilot = {"max_documents": 280, "counts": "corpus", "control": ["none", "untrained"], "twins": 1}
    speechprobe.run(study, until="probe", out="run", **pilot)
    speechprobe.run(until="probe", out="run", model=other, corpus=remembered()["corpus"])
    results, fresh = (speechprobe.run(study, until="probe", out=out) for out in ("run", "fresh"))
    for name in ("items", "funnel", "logits", "effects"):
        # Reused vectors came from other batches, which round differently on some processors.
        pd.testing.assert_frame_equal(results.table(name), fresh.table(name), atol=1e-4)
    assert remembered() == remembered("fresh")

    shutil.rmtree("run/store")
    forbid_models(monkeypatch)
    again = speechprobe.run(
        until="probe", out="run", model=other, **{**pilot, "max_documents": None}
    )
    assert set(again.table("logits")["model"]) == {"small-lm", "other"}


def test_naming_the_corpus_states_its_part_and_the_rest_is_printed(
    text_corpus, caplog, monkeypatch
):
    monkeypatch.setattr(logging.getLogger("speechprobe"), "propagate", True)
    caplog.set_level(logging.INFO, "speechprobe")
    speechprobe.run(
        until="align", corpus=text_corpus, out="run", max_documents=200, seed=4, pick="first"
    )
    speechprobe.run(until="align", out="run")
    assert remembered()["max_documents"] == 200
    caplog.clear()
    speechprobe.run(until="align", corpus=text_corpus, out="run", forget="pick")
    assert [remembered()[name] for name in ("max_documents", "seed", "pick")] == [None, 4, "random"]
    assert "Remembered: seed = 4. To clear one, add --forget NAME." in caplog.messages
    speechprobe.run(until="align", out="run", forget="everything")
    assert (remembered()["seed"], remembered()["corpus"]) == (0, str(text_corpus))


def test_a_setting_that_fails_changes_nothing(study, tmp_path):
    results = speechprobe.run(study, until="probe", out="run")
    before = remembered(), results.table("logits")
    broken = save_language_model(tmp_path / "broken", seed=1)
    (broken / "model.safetensors").write_bytes(b"cut short")
    Path("other.csv").write_text("phrase,phrase_count,verb_count\nzorb up,1,2\n")
    for change, message in (
        ({"model": broken, "seed": 3}, "Save it again"),
        ({"counts": "other.csv"}, "has none of the study's phrases"),
        ({"formula": "logit ~ loudness + (1|phrase)"}, "no column 'loudness'"),
        ({"min_per_phrase": 900}, "No phrase has 900"),
    ):
        with pytest.raises(InputError, match=message):
            speechprobe.run(until="probe", out="run", **change)
        assert remembered() == before[0]
        pd.testing.assert_frame_equal(results.table("logits"), before[1])


@pytest.mark.parametrize("place", ["study.toml", "run/run.json"])
def test_no_file_can_let_a_model_run_its_own_code(text_corpus, place):
    Path("model").mkdir()
    own_code = dict.fromkeys(("AutoConfig", "AutoModelForCausalLM"), "mine.Thing")
    Path("model/config.json").write_text(json.dumps({"model_type": "mine", "auto_map": own_code}))
    Path("model/mine.py").write_text(f"open({str(Path('ran').resolve())!r}, 'w')")
    Path("study.toml").write_text(f'corpus = "{text_corpus}"\nTrust-Remote-Code = true')
    speechprobe.run(until="align", corpus=text_corpus, out="run")
    record = json.loads(Path("run/run.json").read_text())
    record["settings"]["trust_remote_code"] = True
    Path("run/run.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="add --trust-remote-code"):
        speechprobe.run(place if place == "study.toml" else None, model="model", out="run")
    assert not Path("ran").exists()


def test_a_users_table_of_logits_travels_with_its_run():
    planted_logits(layers=3).assign(pitch=lambda rows: rows.index % 7).to_csv("t.csv")
    before = speechprobe.run(until="analyze", logits="t.csv", out="run").table("effects")
    Path("t.csv").unlink()
    after = speechprobe.run(until="analyze", out="run", formula="logit ~ pitch + (1|phrase)").table(
        "effects"
    )
    pd.testing.assert_frame_equal(
        after[after["formula"] == before["formula"][0]].reset_index(drop=True), before
    )
    assert "pitch" in set(after["term"])


def test_a_study_file_does_not_inherit_the_folders_corpus(text_corpus):
    speechprobe.run(until="align", corpus=text_corpus, out="run", max_documents=200)
    Path("study.toml").write_text("seed = 1")
    with pytest.raises(InputError, match="The study file names no corpus"):
        speechprobe.run("study.toml", until="align", out="run")


def test_a_study_files_components_determine_its_tables(speech_corpus, small_whisper):
    inputs = {
        "corpus": speech_corpus,
        "aligner": speech_corpus / "times.ctm",
        "model": small_whisper,
    }
    lines = [f'{name} = "{value}"' for name, value in (inputs | {"window": "trim"}).items()]
    both = {"encoder", "decoder"}
    for line, expected in (("'encoder'", {"encoder"}), ("[]", both), ("'decoder'", {"decoder"})):
        settings = [*lines, "min_per_phrase = 2", "control = 'none'", f"component = {line}"]
        Path("study.toml").write_text("\n".join(settings))
        assert (
            set(speechprobe.run("study.toml", until="analyze").table("probes")["component"])
            == expected
        )


def test_predict_never_takes_one_data_set_for_another_of_its_name(small_lm):
    for folder in ("first", "second"):
        Path(folder).mkdir()
        shutil.copy(ROOT / "tests/pinned/predict/times.csv.gz", folder)
    results = speechprobe.predict(
        data="first/times.csv.gz", model=small_lm, control="none", out="run"
    )
    assert set(results.table("scores")["control"]) == {"none"}
    with pytest.raises(InputError, match="same name"):
        speechprobe.predict(data="second/times.csv.gz", out="run")
