"""Drawing the items of patterns that need no tagger."""

import random
from collections import Counter

import pytest

from corpora.errors import InputError
from corpora.language.tagger import Tagger
from corpora.records import Corpus, Segment
from corpora.units.patterns import Pattern
from speechprobe.engine.store import Store
from speechprobe.recipes.verb_particle.items import shortlist
from speechprobe.recipes.verb_particle.items.drawing import draw_items
from speechprobe.recipes.verb_particle.items.rules import SamplingRules
from speechprobe.recipes.verb_particle.items.scanning import Place


def draw(pattern, texts, folder, fewest=3, most=4):
    documents = [Segment(f"d{n}", f"d{n}", text) for n, text in enumerate(texts)]
    corpus = Corpus("text", False, "made here", documents.__iter__)
    rules = SamplingRules(Pattern.parse(pattern), "any", fewest, most, positives=50)
    return draw_items(corpus, rules, Tagger(folder, "unused"), Store(folder))


def binomials():
    rng, texts = random.Random(0), []
    for number, count in enumerate([2, 3, 10, 60]):
        texts += [f"See a{number} and b{number} at n{rng.random()}." for _ in range(count)]
        texts += [f"The b{number} came at n{rng.random()}." for _ in range(4 + count)]
    return [*texts, "Then a3 and B3 came.", "Then a3 and the b3 came.", "b3 came first."]


def test_references_are_the_same_word_outside_the_pattern(tmp_path):
    items = draw("* and [*]", binomials(), tmp_path).first_choices()
    tests, references = (items[items["role"] == role] for role in ("phrase", "reference"))
    assert Counter(tests["phrase"]) == {"a1 and b1": 3, "a2 and b2": 4, "a3 and b3": 4}
    assert Counter(references["word"]) == {"b1": 7, "b2": 14, "b3": 20}
    assert references["text"].str.startswith("The b").all()
    assert tests["lemma"].equals(tests["word"].rename("lemma"))


def test_a_shortlist_gives_the_sample_that_tagging_everything_gives(tmp_path, monkeypatch):
    everything = draw("* and [*]", binomials(), tmp_path / "all")
    monkeypatch.setattr(shortlist, "TAGGING_LIMIT", 10)
    listed = draw("* and [*]", binomials(), tmp_path / "listed")
    assert listed.first_choices().equals(everything.first_choices())
    assert listed.ledgers[0].kept < everything.ledgers[0].kept / 2
    assert listed.ledgers[0].kept == listed.ledgers[1].entered


def test_tagging_stops_at_a_phrase_that_has_enough_or_seems_to_have_none():
    groups = {
        name: [Place(str(n), f"{name}{n}", f"{name}{n}") for n in range(40)] for name in "abc"
    }
    segments = [Segment(place.segment, "", "") for places in groups.values() for place in places]
    good, tagged = {f"a{n}" for n in range(40)} | {f"b{n}" for n in range(0, 40, 3)}, set()

    def find(segments):
        tagged.update(segment.id for segment in segments)
        return {segment.id: segment.id for segment in segments if segment.id in good}

    found = shortlist.tag_until_enough(groups, segments, find, enough=10)
    assert {name: len(uses) for name, uses in found.items()} == {"a": 10, "b": 14}
    assert Counter(id[0] for id in tagged) == {"a": 10, "b": 40, "c": shortlist.FIRST_TRIES}


@pytest.mark.parametrize("pattern", ["i don't [know]", "i [don't know]"])
def test_no_match_nor_a_split_or_interrupted_one_is_a_positive(tmp_path, pattern):
    near = ["I don't know", "I really don't know", "I, don't know", "I uh don't know"]
    texts = [f"{start} about it, n{n}." for n in range(20) for start in (*near, "They don't know")]
    items = draw(pattern, texts, tmp_path).first_choices()
    assert items.query("role == 'standalone'")["text"].str.startswith("They").all()
    assert items.query("role == 'phrase'")["text"].str.startswith(near[0]).all()
    assert items.query("role == 'standalone'")["split"].nunique() == 3
    assert items.groupby("text")["split"].nunique().max() == 1
    assert items["word"].str.count(" ").nunique() == 1  # a negative has as many words


@pytest.mark.parametrize("pattern", ["* or [*]", "purple [came]"])
def test_a_pattern_that_matches_nothing_gets_an_example(tmp_path, pattern):
    with pytest.raises(InputError, match=r'matches the pattern.*such as "VERB PRON \[up\]"'):
        draw(pattern, binomials(), tmp_path)


def test_a_word_is_tested_only_in_places_where_its_references_can_stand(tmp_path):
    places = "{} and so, n{}.", 'See "{} and so", n{}.', "See {} and so, n{}.", "The {} came, n{}."
    texts = [place.format(word, n) for place in places for word in "bc" for n in range(6)]
    tests = draw("[*] and so", texts, tmp_path, most=20).first_choices().query("role == 'phrase'")
    assert (len(tests), set(tests["char_start"])) == (12, {4})
