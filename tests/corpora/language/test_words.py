import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.io.files import file_name
from corpora.language.sounds.spelling import spoken_form
from corpora.language.words import fold, occurrences, word_spans, words_before
from tests.support.strategies import texts


@given(texts | st.text("a1 .-'$&\n我喜欢"))
def test_the_words_before_a_place_are_those_of_the_text_cut_there(text):
    for place in range(len(text) + 1):
        assert words_before(text, place) == len(word_spans(text[:place]))


@given(texts)
def test_occurrences_are_exactly_the_words_that_spell_the_target(text):
    spans = word_spans(text)
    expected = [span for span in spans if fold(text[slice(*span)]) == "up"]
    found = list(occurrences(fold(text), "up"))
    assert [span for span, _ in found] == expected
    for span, before in found:
        previous = spans[spans.index(span) - 1] if spans.index(span) else None
        is_adjacent = previous and set(text[previous[1] : span[0]]) <= {" "}
        assert before == (previous if is_adjacent else None)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("up-to-date", 0),
        ("a set-up", 0),
        ("up's", 0),
        ("up’s", 0),
        ("Up!", 1),
        ("_up_", 1),
        ("up--and up", 2),
    ],
)
def test_compounds_and_clitics_are_not_the_word(text, count):
    assert len(list(occurrences(fold(text), "up"))) == count


@pytest.mark.parametrize(
    "word",
    ["cafe\u0301", "cœur", "हिन्दी", "தமிழ்", "ɔ̃ŋ", "क्\u200cष", "sup\xadport", "up\u0301"],
)
def test_a_word_keeps_its_letters_and_marks(word):
    text = f"({word}) so"
    assert [text[a:b] for a, b in word_spans(text)] == [word, "so"]
    assert not list(occurrences(fold(text), "up"))


@pytest.mark.parametrize(
    ("word", "spoken"),
    [
        ("780", "SEVEN HUNDRED EIGHTY"),
        ("$43,000", "FORTY THREE THOUSAND DOLLARS"),
        ("$1.50", "ONE DOLLAR FIFTY"),
        ("3.14%", "THREE POINT ONE FOUR PERCENT"),
        ("1984", "NINETEEN EIGHTY FOUR"),
        ("21st", "TWENTY FIRST"),
        ("007", "ZERO ZERO SEVEN"),
        ("café’s", "CAFE'S"),
        ("up-to-date", "UP TO DATE"),
        ("日本", ""),
    ],
)
def test_words_are_spelled_as_spoken(word, spoken):
    assert " ".join(spoken_form(word)) == spoken


@given(st.text(min_size=1, max_size=300), st.text(min_size=1, max_size=300))
def test_ids_become_distinct_harmless_file_names(first, second):
    name = file_name(first)
    assert "/" not in name
    assert not name.startswith(".")
    assert len(name.encode()) < 240
    assert (name == file_name(second)) == (first == second)
