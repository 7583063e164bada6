import pytest

from corpora.errors import InputError
from corpora.opening import open_corpus
from speechprobe.settings.groups import CorpusSettings


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("de", ["de", "DE", " German ", "german", "de-DE", "de_AT.UTF-8", "deu", "ger", "Deutsch"]),
        ("en", ["EN", "eng", "en-GB", "English", "American English"]),
        ("zh", ["zh-CN", "cmn", "Mandarin", "cmn_hans_cn"]),
        ("no", ["no", "nb", "nb-NO", "Norwegian"]),
        ("tl", ["tl", "fil", "Tagalog"]),
    ],
)
def test_a_language_is_taken_as_people_write_it(code, spellings):
    assert {CorpusSettings(language=name).language for name in spellings} == {code}


@pytest.mark.parametrize("name", ["jp", "", "auto", "und", "mul", "Gerrman", "12", "de,nl"])
def test_what_is_no_language_is_refused(name):
    with pytest.raises(InputError, match="such as de or German"):
        CorpusSettings.checked({"language": name})


def test_segments_and_the_fingerprint_have_the_language(tmp_path):
    (tmp_path / "a.txt").write_text("Sie gab es auf.")
    plain, german = (
        open_corpus(str(tmp_path), CorpusSettings(language=name).read_options())
        for name in ("en", "German")
    )
    assert [segment.language for segment in german.entries()] == ["de"]
    assert german.fingerprint != plain.fingerprint
