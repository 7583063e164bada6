import string
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.language.sounds.pronunciations import PHONE_SET, guess, pronounce
from corpora.language.sounds.spelling import readings, readings_in_context
from corpora.language.words import word_spans


def ways(pronunciation):
    return {
        " ".join(phone for part in parts for phone in part) for parts in product(*pronunciation)
    }


@pytest.mark.parametrize(
    ("word", "phones"),
    [
        ("UP", "AH P"),
        ("shoutin", "SH AW T IH N"),
        ("kettle's", "K EH T AH L Z"),
        ("xkcd", "EH K S K EY S IY D IY"),
        ("mmm", "M"),
        ("blicket", "B L IH K IH T"),
        ("snarfled", "S N AA R F L D"),
    ],
)
def test_a_word_can_be_said_as_people_say_it(word, phones):
    assert phones in ways(pronounce(word))


@pytest.mark.parametrize("word", ["nation", "knight", "phoning", "quickly", "bridges", "little"])
def test_the_guess_allows_what_the_dictionary_has(word):
    assert ways(guess(word)) & ways(pronounce(word))


@given(st.text(string.ascii_lowercase, min_size=1, max_size=12))
def test_every_word_gets_known_phones(word):
    parts = pronounce(word)
    assert {phone for part in parts for way in part for phone in way} <= set(PHONE_SET)
    assert any(way for part in parts for way in part)


@pytest.mark.parametrize(
    ("word", "said"),
    [
        ("Mr", "MISTER"),
        ("$2.5bn", "TWO POINT FIVE BILLION DOLLARS"),
        ("$3.50", "THREE DOLLARS AND FIFTY CENTS"),
        ("$0.99", "NINETY NINE CENTS"),
        ("2010", "TWO THOUSAND AND TEN"),
        ("1980s", "NINETEEN EIGHTIES"),
        ("7:05", "SEVEN OH FIVE"),
        ("10kg", "TEN KILOS"),
        ("VIII", "THE EIGHTH"),
        ("BBC", "B B C"),
        ("cœur", "COEUR"),
        ("Straße", "STRASSE"),
    ],
)
def test_a_word_can_be_read_as_people_read_it(word, said):
    assert tuple(said.split()) in readings(word)


def test_a_unit_is_read_out_only_after_a_number():
    text = "ft 6 ft"
    found = readings_in_context(text, word_spans(text))
    assert [("FEET",) in ways for ways in found] == [False, False, True]


@given(st.text("0123456789$£.,:%&'-akms日é ", max_size=30))
def test_any_text_has_few_readings_and_all_in_letters(text):
    for found in readings_in_context(text, word_spans(text)):
        assert len(found) < 60
        assert set("".join(word for way in found for word in way)) <= {*string.ascii_uppercase, "'"}
