import json

import pytest

from corpora.errors import InputError
from corpora.language.tagger import locate_tagger
from corpora.units.patterns import Pattern, find_matches

pytestmark = pytest.mark.online

UP = {"lower": "up", "read": True}


def phrases(tokens, text):
    pattern = Pattern.parse(json.dumps(tokens))
    [matches] = find_matches([text], pattern, locate_tagger())
    return [str(pattern.phrase(text, match)) for match in matches]


def test_each_word_is_read_once_in_its_longest_match():
    tokens = [{"POS": "ADV", "OP": "?"}, {"POS": "VERB"}, {"POS": "PRON", "OP": "?"}, UP]
    text = "She quickly picked it up, and they gave up."
    assert phrases(tokens, text) == ["quickly picked it up", "gave up"]


def test_lemmas_and_dependencies_can_be_asked_for():
    text = "They gave up. He gives up. She walked up the hill."
    assert phrases([{"LEMMA": "give"}, UP], text) == ["gave up", "gives up"]
    assert phrases([{"POS": "VERB"}, {**UP, "DEP": "prep"}, {}], text) == ["walked [up] the"]


def test_a_match_never_cuts_a_word_in_two():
    assert phrases([{"LOWER": "set"}, {"ORTH": "-"}, UP], "A set-up.") == []
    tokens = [{"LOWER": "do"}, {"LOWER": "n't"}, {"POS": "VERB", "read": True}]
    assert phrases(tokens, "I don't know.") == ["don't know"]


@pytest.mark.parametrize(
    "text",
    [
        '[{"POS": "VERB"}]',
        '[{"POS": "VERB", "read": true}, {}, {"read": true}]',
        '[{"PSO": "VERB", "read": true}]',
        '[{"POS": "VREB", "read": true}]',
        '[{"TEXT": {"REGEX": "("}, "read": true}]',
        '[{"_": {"mine": 1}, "read": true}]',
        '[{"read": true}, 3]',
        "[{POS: VERB}]",
    ],
)
def test_a_malformed_pattern_gets_an_example(text):
    with pytest.raises(InputError, match=r'as in \[\{POS = "VERB"'):
        Pattern.parse(text)
