import pickle

import pytest

from corpora.errors import InputError
from speechprobe.engine.timing.aligners import AlignerSpec, names_times
from speechprobe.models.catalogue import Catalogue
from speechprobe.models.sources import ALIGNER_MODEL, Source
from speechprobe.settings.groups import AnnotationSettings

GERMAN = "jonatasgrosman/wav2vec2-large-xlsr-53-german"


@pytest.fixture(autouse=True)
def _hub_with_two_models(monkeypatch):
    def locate(name, _revision):
        if name not in (ALIGNER_MODEL, GERMAN):
            raise InputError(f"Could not get the model '{name}'.")
        return Source(name, f"commit of {name}")

    monkeypatch.setattr("speechprobe.models.catalogue.locate_model", locate)


def choose(aligner, **options):
    return AlignerSpec.of(aligner, None, Catalogue(), **options)


def test_the_language_chooses_the_model_and_every_choice_has_its_own_store(tmp_path):
    english, romanised = choose("ctc"), choose("romanised", language="de")
    german = english.for_language("de")
    assert (german.source.name, romanised.source.name) == (GERMAN, ALIGNER_MODEL)
    (tmp_path / "times.ctm").write_text("a 1 0.1 0.2 up\n")
    assert choose(str(tmp_path), phones=True).for_language("de") == german
    assert romanised.for_language("en") == choose(ALIGNER_MODEL) == english
    assert choose(ALIGNER_MODEL, language="de") == romanised
    others = romanised.for_language("nl"), choose(GERMAN), choose("ctc", dtype="float16")
    assert len({spec.identity for spec in (english, romanised, german, *others)}) == 6
    assert pickle.loads(pickle.dumps(german)).identity == german.identity


@pytest.mark.parametrize(
    ("aligner", "options", "message"),
    [
        ("ctc", {"language": "nl"}, "53-dutch, the aligner for Dutch .* --aligner romanised"),
        ("ctc", {"language": "sw"}, "no default aligner for Swahili.* --aligner romanised"),
        ("romanised", {"language": "de", "phones": True}, "only in English, not in German"),
        (GERMAN, {"phones": True}, "finds no phones"),
        ("whisperx", {"language": "de"}, "only for English"),
        ("run/textgrid", {}, "is no path, and no model"),
        ("run/times.ctm", {}, "is not ctc"),
    ],
)
def test_a_choice_that_cannot_work_is_refused_at_once(aligner, options, message):
    with pytest.raises(InputError, match=message):
        choose(aligner, **options)


def test_a_folder_holds_times_unless_it_holds_a_model(tmp_path):
    for config, is_times in (('{"beam": 10}', True), ('{"model_type": "wav2vec2"}', False)):
        (tmp_path / "config.json").write_text(config)
        assert names_times(str(tmp_path)) == is_times


def test_the_aligner_takes_the_precision_that_the_run_recorded():
    settings = AnnotationSettings(aligner="Romanized", language="de")
    chosen = AlignerSpec.chosen(settings, Catalogue(auto_dtype="float16"))
    assert chosen == choose("romanised", dtype="float16", language="de")
    assert chosen.for_language("en").dtype == "float16"
