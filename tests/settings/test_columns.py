"""A column that the user chooses is either used or spoken of."""

from pathlib import Path

import pytest

import speechprobe
from speechprobe.recipes.prediction.opening import open_data
from speechprobe.recipes.prediction.settings import PredictionSettings
from speechprobe.recipes.verb_particle.folder.opening import open_study
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.settings.given import gather_settings


@pytest.fixture
def table():
    rows = [f"{n},{n},Ann,She picked it up.,up,1,{300 + n}" for n in range(3)]
    Path("table.csv").write_text("\n".join(["story,name,who,said,word,zone,rt", *rows]))
    return "table.csv"


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]


def test_a_corpus_names_the_roles_that_it_lacks(table, caplog):
    columns = {"text": "said", "id": "name", "speaker": "who", "logit": "rt", "start": ""}
    speechprobe.open_corpus(table, column=columns)
    speechprobe.open_corpus("sample", text_column="said")
    assert warnings(caplog) == [
        "--column logit=rt is not used: no table here has that role.",
        "The corpus (text) takes only text, id, so not 'who' for speaker.",
        "The corpus (GigaSpeech) takes no column, so not 'said' for text.",
    ]


def test_items_take_their_roles_with_or_without_a_prefix(table, caplog):
    speechprobe.read_items(table, column={"items.text": "said", "speaker": "who", "subject": "who"})
    assert warnings(caplog) == ["--column subject=who is not used: no table here has that role."]


def test_responses_take_only_their_own_roles(table, caplog):
    settings = PredictionSettings(data=[table], column={"subject": "who", "speaker": "who"})
    open_data(settings, False, None, None)
    assert warnings(caplog) == ["--column speaker=who is not used: no table here has that role."]


@pytest.mark.parametrize(
    ("source", "unused"), [("corpus", ["phrase", "lemma", "word"]), ("logits", ["text", "word"])]
)
def test_a_study_has_the_roles_of_the_tables_that_it_is_given(table, caplog, source, unused):
    flags = {source: table, "column": dict.fromkeys(["text", "phrase", "lemma", "word"], "said")}
    with open_study(gather_settings(StudySettings, None, flags)):
        assert [message.split()[1] for message in warnings(caplog)] == [f"{r}=said" for r in unused]
