"""The layer profile in a study's report."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import speechprobe
from speechprobe.recipes.verb_particle import profiling
from speechprobe.recipes.verb_particle.folder.profile import wants_profile
from speechprobe.recipes.verb_particle.settings import StudySettings
from tests.support.builders import forbid_models
from tests.support.lab import write_recordings

pytestmark = [pytest.mark.slow, pytest.mark.online]

SMALL = {"until": "probe", "min_per_phrase": 2, "control": "none", "window": "trim"}


@pytest.fixture
def tasks(monkeypatch):
    """Those that were probed."""
    seen, real = [], profiling.held_out.probe

    def spy(readings, tasks, **options):
        seen.extend(tasks)
        return real(readings, tasks, **options)

    monkeypatch.setattr(profiling.held_out, "probe", spy)
    return seen


def test_it_is_on_for_the_sample_alone_and_changes_no_logit():
    def settings(**values):
        return StudySettings.checked({"corpus": "sample"} | values)

    assert wants_profile(settings())
    assert not wants_profile(settings(corpus="mine"))
    assert not wants_profile(settings(layer_profile=False))
    assert settings(layer_profile=True).behind_logits() == settings().behind_logits()


def test_it_is_added_to_a_finished_study_kept_and_withdrawn(small_whisper, tasks, monkeypatch):
    write_recordings(Path("recordings"))
    study = SMALL | {"corpus": "recordings", "model": small_whisper, "component": "encoder"}
    results = speechprobe.run(**study, out="run")
    assert not tasks
    speechprobe.run(until="analyze", layer_profile=True, out="run")
    layers, segments = results.table("layers"), results.table("segments").set_index("segment")
    assert set(layers.query("control == 'none'")["layer"]) == {-1, 0, 1, 2}
    assert set(layers["unit"]) == {"phone"}
    held_out = {task.label.name: task.held_out for task in tasks}
    assert held_out == {"phone": "speaker", "speaker": "segment", "f0": "speaker"}
    for task in tasks:
        ids = task.items.str.partition(":").get_level_values(0)
        groups = ids if task.held_out == "segment" else segments["speaker"][ids].to_numpy()
        assert pd.Series(task.folds).groupby(groups).nunique().max() == 1
    funnel = results.table("funnel").set_index("step")
    assert funnel["kept"]["layer profile, label: f0"] == len(tasks[-1].items)

    forbid_models(monkeypatch)
    speechprobe.run(**study, out="run")
    assert len(tasks) == 3
    for name in ("recordings", "run/store"):
        shutil.rmtree(name)
    speechprobe.run(until="analyze", out="run")
    pd.testing.assert_frame_equal(results.table("layers"), layers)
    speechprobe.run(until="analyze", layer_profile=False, out="run")
    assert not Path("run/layers.csv").exists()
    assert not results.table("funnel")["step"].str.contains("profile").any()


def test_a_language_model_is_sent_to_the_layers_command(text_corpus, small_lm):
    with pytest.raises(speechprobe.InputError, match="use `layers`"):
        speechprobe.run(corpus=text_corpus, model=small_lm, layer_profile=True)
