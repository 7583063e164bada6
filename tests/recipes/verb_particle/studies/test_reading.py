"""How a study reads its speech models: the precision that `auto` comes to, and the fast window."""

import pytest

import speechprobe
from speechprobe.models import precision
from speechprobe.models.protocol import MIXED
from speechprobe.models.whisper import padding
from speechprobe.models.whisper.base import WhisperBase

pytestmark = [pytest.mark.slow, pytest.mark.online]


@pytest.fixture
def study(speech_corpus, small_whisper):
    corpus = {"corpus": speech_corpus, "aligner": speech_corpus / "times.ctm"}
    return corpus | {"model": small_whisper, "min_per_phrase": 2, "control": "none", "out": "run"}


def on_a_machine_that_prefers(dtype, monkeypatch):
    monkeypatch.setattr(precision, "fastest_dtype", lambda _: dtype)


def dtypes(results):
    return set(results.table("probes")[["component", "dtype"]].itertuples(index=False, name=None))


def test_a_killed_run_goes_on_in_its_first_precision_on_other_hardware(
    study, small_lm, monkeypatch
):
    def kill(*_):
        raise KeyboardInterrupt

    study |= {"until": "probe", "window": "trim", "model": [study["model"], small_lm]}
    with monkeypatch.context() as first:
        on_a_machine_that_prefers(MIXED, first)
        first.setattr(WhisperBase, "forward", kill)
        with pytest.raises(KeyboardInterrupt):
            speechprobe.run(**study)
    on_a_machine_that_prefers("float16", monkeypatch)
    results = speechprobe.run(until="probe", out="run")
    assert dtypes(results) == {("encoder", MIXED), ("decoder", MIXED), ("text", "float32")}


def test_a_fast_run_gives_its_agreement_at_every_layer(study, caplog):
    results = speechprobe.run(until="probe", window="fast", dtype="float32", **study)
    table = results.table("window_agreement")
    assert table.groupby("component")["layer"].agg(list).to_dict() == {
        "encoder": [0, 1, 2],
        "decoder": [0, 1, 2],
    }
    assert (table["clips"] == 5).all()
    assert table["error"].between(1e-5, 0.14).all()
    assert "poor estimate" not in caplog.text


def test_a_poor_estimate_is_told_in_the_report_and_in_python(study, monkeypatch, caplog):
    monkeypatch.setattr(padding, "_complete", lambda *given: given[-1])  # no padding at all
    results = speechprobe.run(window="fast", component="encoder", **study)
    page = (results.folder / "report.html").read_text("utf-8")
    assert "poor estimate for the encoder" in page
    assert "The fast window beside the padded one" in page
    caplog.clear()
    units = speechprobe.select(speechprobe.open_corpus(study["corpus"]), "[up]", most=12)
    read = speechprobe.activations(study["model"], units, window="fast", aligner=study["aligner"])
    assert read.window_agreement()["error"].max() > 0.25
    assert "poor estimate for the encoder" in caplog.text
