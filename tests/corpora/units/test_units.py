import pytest
from hypothesis import given

from corpora.alignment import WORDS, Alignment, Timed, Untimed
from corpora.errors import InputError
from corpora.language.words import fold, occurrences
from corpora.records import Drop, Segment
from corpora.units.patterns import Pattern
from corpora.units.table import Unit, unit_table, with_times
from tests.support.strategies import texts


def read(pattern, text):
    return [text[slice(*match.read)] for match in Pattern.parse(pattern).matches(text)]


def test_brackets_mark_what_is_read():
    text = "I don’t know, I DON'T  really know; i don't. Know."
    assert read("i don't [know]", text) == ["know"]
    assert read("i [don't *]", text) == ["don’t know", "DON'T  really"]
    assert read("know", text) == ["know", "know", "Know"]


@given(texts)
def test_a_word_in_brackets_matches_each_use_of_it(text):
    spans = [match.read for match in Pattern.parse("[up]").matches(text)]
    assert spans == [span for span, _ in occurrences(fold(text), "up")]
    assert Pattern.parse("[up]").may_match(text) or not spans


@pytest.mark.parametrize("pattern", ["", "[]", "[a] [b]", "a [b", "a] b", "VREB [up]", "[up,]"])
def test_a_malformed_pattern_gets_an_example(pattern):
    with pytest.raises(InputError, match=r'as in "VERB \[up\]"'):
        Pattern.parse(pattern)


def test_units_get_their_times_or_the_reason_that_they_have_none():
    words = [Timed(0, 4, 0.1, 0.4, 0.9), Timed(5, 7, 0.4, 0.6, 0.7), Timed(8, 10, 0.8, 1.1, 1.0)]
    alignment = Alignment(1.5, {WORDS: words}, [Untimed(11, 14, "not heard")])
    known = {"attributes": {"accent": "north", "word": "x"}, "alignment": alignment}
    spoken, lost = Segment("a", "r", "pick it up now", **known), Segment("b", "r", "up")
    units = unit_table([*(Unit(spoken, *s) for s in ((0, 7), (8, 14), (9, 10))), Unit(lost, 0, 2)])
    timed, drops = with_times(units, {"a": spoken, "b": Drop("b", "no audio")})
    [row] = timed.itertuples()
    assert (row.word, row.accent, row.corpus_word) == ("pick it", "north", "x")
    assert (row.start, row.end, row.duration, row.pause_after) == (0.1, 0.6, 0.5, 0.2)
    assert row.alignment_score == 0.7
    assert [drop.reason for drop in drops] == [
        "not heard",
        "word has no time in the alignment",
        "no audio",
    ]
