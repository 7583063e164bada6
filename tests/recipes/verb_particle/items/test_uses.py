import pytest

from corpora.language.tagger import locate_tagger
from corpora.language.transcripts import clean_transcript
from corpora.units.patterns import Pattern
from speechprobe.recipes.verb_particle.items.uses import find_uses
from tests.support.treebank import gold_sentences

pytestmark = pytest.mark.online


def tags(text, target="up"):
    return find_uses([text], Pattern.parse(f"VERB [{target}]"), locate_tagger())[0]


def test_each_use_gets_its_own_tag():
    text = "They Picked up the pace on the walk up the hill."
    uses = tags(text)
    assert [(use.phrase, use.is_preposition) for use in uses] == [
        ("picked up", False),
        (None, True),
    ]
    assert [text[use.char_start : use.char_end] for use in uses] == ["up", "up"]


@pytest.mark.parametrize("raw", ["HE LOOKED <PERIOD> UP AHEAD", "PICK <COMMA> UP", "PICK IT UP"])
def test_only_the_word_directly_before_counts(raw):
    assert [use.phrase for use in tags(clean_transcript(raw))] == [None]


def test_any_word_can_be_the_target():
    assert [use.phrase for use in tags("She gave up and walked out.", "out")] == ["walked out"]


def test_no_match_nor_a_split_one_is_free_to_be_a_positive():
    texts = ["She picked it up.", "He gave it all up.", "Pick it, up!", "They gave up."]
    texts += ["The walk up the hill was long."]
    found = find_uses(texts, Pattern.parse("VERB PRON [up]"), locate_tagger(), ["the"])
    assert [(uses[0].phrase, uses[0].is_bound) for uses in found] == [
        ("picked it up", False),
        *[(None, True)] * 3,
        (None, False),
    ]
    [[_, placebo]] = find_uses(
        ["I gave him the cup up"], Pattern.parse("VERB PRON [up]"), locate_tagger(), ["the"]
    )
    assert placebo.phrase == "gave him the"


def f1_against_gold(shared, before, recase):
    """For "up" after tokens with these parts of speech."""
    texts, golds = [], []
    for text, tokens in gold_sentences(shared / "text/ud-up"):
        kinds = [kind for *_, kind in tokens]
        texts.append(recase(text))
        golds.append(
            {
                start
                for n, (start, form, _) in enumerate(tokens)
                if start >= 0 and form.lower() == "up" and kinds[:n][-len(before) :] == before
            }
        )
    pattern = Pattern.parse(" ".join([*before, "[up]"]))
    tagged = find_uses(texts, pattern, locate_tagger(), prepositions=False)
    found = [{use.char_start for use in uses if use.phrase} for uses in tagged]
    hits = sum(len(ours & gold) for ours, gold in zip(found, golds, strict=True))
    f1 = 2 * hits / (sum(map(len, found)) + sum(map(len, golds)))
    print(f"F1 of {pattern}: {f1:.4f} over {sum(map(len, golds))} gold tokens")
    return f1


@pytest.mark.slow
@pytest.mark.parametrize("recase", [str, str.lower, str.upper])
def test_agreement_with_the_treebank_in_any_case(shared, recase):
    assert f1_against_gold(shared, ["VERB"], recase) >= 0.98


@pytest.mark.slow
def test_split_particles_agree_with_the_treebank(shared):
    assert f1_against_gold(shared, ["VERB", "PRON"], str) >= 0.9
