import random
import textwrap

import pytest
from hypothesis import given

from corpora.language.sentences import LONGEST_SENTENCE, split_sentences
from tests.support.builders import SENTENCES
from tests.support.strategies import texts


@given(texts)
def test_sentences_keep_every_character_but_white_space(text):
    assert "".join("".join(split_sentences(text)).split()) == "".join(text.split())


def test_sentences_survive_titles_quotes_and_wrapping():
    text = (
        'A Title\nMr. Grey said "Who?" and then, after thinking it over, he picked\n'
        "up the pen. So did I. Up it went."
    )
    assert list(split_sentences(text)) == [
        "A Title",
        'Mr. Grey said "Who?" and then, after thinking it over, he picked up the pen.',
        "So did I.",
        "Up it went.",
    ]


@pytest.mark.parametrize("width", [16, 25, 40, 72, 100, 132, 250])
@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_wrapped_prose_reads_as_if_it_were_not(width, case):
    prose = case(" ".join(SENTENCES[:40]) + " It was a set-up" * 9 + ".")
    assert list(split_sentences(textwrap.fill(prose, width))) == list(split_sentences(prose))


def test_wrapped_text_without_punctuation_is_joined():
    text = " ".join(SENTENCES[:20]).lower().translate(dict.fromkeys(map(ord, ".,?!")))
    assert list(split_sentences(textwrap.fill(text, 50))) == list(split_sentences(text))


@pytest.mark.parametrize("lines", [2, 3, 10, 100])
@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_a_sentence_on_each_line_is_never_joined_to_the_next(lines, case):
    bare = [f"after all of that {text.rstrip('.')}" for text in SENTENCES if text.count(".") == 1]
    for seed in range(20):
        chosen = [case(line.capitalize()) for line in random.Random(seed).sample(bare, lines)]
        assert list(split_sentences("\n".join(chosen))) == chosen


def test_text_without_punctuation_is_cut_between_words():
    sentences = list(split_sentences("word " * 300_000))
    assert max(map(len, sentences)) <= LONGEST_SENTENCE
    assert {word for sentence in sentences for word in sentence.split()} == {"word"}


def test_a_long_run_of_marks_is_passed_once():
    assert "".join(split_sentences("up" + "." * 1_000_000 + "x")).endswith(".x")
