"""The paper's study files run, with small stand-ins for what is large or remote."""

import json
import re
import tomllib
from functools import partial

import pytest

import speechprobe
from corpora.language.counting import infinigram
from speechprobe.recipes.verb_particle import counts as counting
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.settings.given import gather_settings
from tests.support.builders import ROOT, save_language_model
from tests.support.serving import serving

EXAMPLES = ROOT / "examples"


@pytest.fixture
def dolma(monkeypatch, tmp_path):
    def answer(_request, body):
        query = json.loads(body)["query"]
        return (
            200,
            {
                "count": sum(query.encode()) ** 2 % 997 + (1 if " " in query else 1_000),
                "approx": False,
            },
            {},
        )

    monkeypatch.setattr(counting, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(infinigram, "InfiniGram", partial(infinigram.InfiniGram, pause=0))
    with serving(answer) as url:
        yield url


def local_copy(name, tmp_path):
    """The stand-in corpora have no subsets."""
    text = re.sub(r"(?m)^subset = .*", "", (EXAMPLES / name).read_text("utf-8"))
    (tmp_path / name).write_text(text, "utf-8")
    return tmp_path / name


@pytest.mark.parametrize("study", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.name)
def test_every_study_file_is_valid(study):
    assert StudySettings.checked(gather_settings(StudySettings, study, {}).values).corpus


@pytest.mark.parametrize(
    ("name", "experiment"), [("experiment1.toml", "standalone"), ("experiment2.toml", "subword")]
)
def test_the_text_experiments_give_each_model_its_own_counts(
    tmp_path, text_corpus, small_lm, dolma, name, experiment
):
    olmo, babylm, *_ = tomllib.loads((EXAMPLES / name).read_text("utf-8"))["model"]
    other = str(save_language_model(tmp_path / "baby", seed=1))
    models = [{**olmo, "name": str(small_lm)}, {**babylm, "name": other, "counts": "packaged"}]
    stand_ins = {
        "corpus": text_corpus,
        "model": models,
        "min_per_phrase": 5,
        "infini_gram_url": dolma,
    }
    results = speechprobe.run(
        local_copy(name, tmp_path), until="probe", control="none", **stand_ins
    )
    assert set(results.table("effects")["experiment"]) == {experiment}
    counts = (
        results.table("phrases").query("phrase == 'looked up'").set_index("model")["phrase_count"]
    )
    assert counts.to_dict() == {small_lm.name: sum(b"looked up") ** 2 % 997 + 1, "baby": 1_318}


def test_the_speech_experiment(tmp_path, speech_corpus, small_whisper, dolma):
    stand_ins = {
        "corpus": speech_corpus,
        "model": small_whisper,
        "aligner": speech_corpus / "times.ctm",
    }
    study = local_copy("experiment3.toml", tmp_path)
    results = speechprobe.run(
        study, until="probe", min_per_phrase=2, infini_gram_url=dolma, control="none", **stand_ins
    )
    assert set(results.table("effects")["component"]) == {"encoder", "decoder"}
