from itertools import product

import pytest

from corpora.errors import InputError
from corpora.language_check import check_texts
from corpora.opening import open_corpus
from corpora.records import ReadOptions, Segment
from corpora.units.items import read_items
from tests.support.builders import SENTENCES

GERMAN = [
    "Wir haben den ganzen Tag auf dich gewartet.",
    "Das Buch liegt noch immer auf dem Tisch.",
    "Sie gab den Plan schließlich auf.",
]


def segments(texts, language="en"):
    return [Segment(str(n), "", text, language=language) for n, text in enumerate(texts)]


def read(folder, lines, most=None, **options):
    (folder / "texts.tsv").write_text("\n".join(lines), "utf-8")
    corpus = open_corpus(str(folder / "texts.tsv"), ReadOptions(**options))
    return list(corpus.first(most).entries())


@pytest.mark.parametrize("most", [None, 2])
def test_german_text_stops_unless_it_is_stated_or_meant(tmp_path, most):
    lines = ["text", *GERMAN]
    with pytest.raises(InputError, match=r"reads as German.*--language de.*--no-check-language"):
        read(tmp_path, lines, most)
    assert read(tmp_path, lines, most, language="de")
    assert read(tmp_path, lines, most, check_language=False)


@pytest.mark.parametrize(
    ("texts", "language", "cause"),
    [
        (GERMAN[:1], "en", "German in 1 of 1"),
        (GERMAN, "nl", "not Dutch: it reads as German"),
        (SENTENCES[:9], "de", "not German: it reads as English"),
        (SENTENCES[:9], "cy", "not Welsh: it reads as English"),
        (["Wahrheit", "Besuch", "Fenster", "Straße", "arbeiten"], "en", "German"),
        (["我们今天去北京看朋友"], "en", "Chinese"),
        (["Mae'r tywydd yn braf iawn heddiw yng Nghaerdydd"], "en", "another language"),
        ([*SENTENCES[:12], *GERMAN], "en", "Keep to one language"),
        ([*SENTENCES, *SENTENCES, *GERMAN * 60], "en", "Keep to one language"),
    ],
)
def test_text_in_another_language_is_named(texts, language, cause):
    with pytest.raises(InputError, match=cause):
        check_texts(segments(texts, language))


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        ([*SENTENCES[:60], *GERMAN], "en"),
        (["up"], "en"),
        (["1 2 3 4 5 6", "?"], "en"),
        (["ba da ga pa ta ka"], "en"),
        (["Twas brillig, and the slithy toves did gyre and gimble in the wabe"], "en"),
        ([*map("".join, product("bdgkst", "aiu", "dgkmns"))], "en"),
        ([*map("".join, product("bdkm", "aiu", "dgtk", "aiu"))], "en"),
        (["Die kinders speel elke dag in die tuin"], "af"),
        (["我們今天去北京大學看朋友"], "zh"),
    ],
)
def test_quotations_nonwords_and_near_neighbours_pass(texts, language):
    assert check_texts(segments(texts, language)) is None


def test_a_column_that_names_another_language_is_noticed(tmp_path, caplog):
    with pytest.raises(InputError, match="'locale' says German for 1 of 21 rows"):
        read(tmp_path, ["text\tLocale", *(f"{s}\ten-GB" for s in SENTENCES[:20]), "Ja\tde-DE"])
    learners = ["text\tlanguage", *(f"{s}\tMandarin" for s in SENTENCES[:5]), "Yes\tNA"]
    assert len(read(tmp_path, learners)) == 6
    assert "'language' names other languages" in caplog.text


def test_items_are_checked_too(tmp_path):
    path = tmp_path / "items.csv"
    path.write_text("text,word\n" + "".join(f"{text},auf\n" for text in GERMAN), "utf-8")
    with pytest.raises(InputError, match="reads as German"):
        read_items(path)
    assert {unit.language for unit in read_items(path, language="de").units["source"]} == {"de"}
    path.write_text("text,word,lang\nja,ja,nl\n")
    with pytest.raises(InputError, match="says Dutch"):
        read_items(path)
    assert len(read_items(path, check_language=False).units) == 1
