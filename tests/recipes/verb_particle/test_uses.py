import pytest

from corpora.language.tagger import locate_tagger
from corpora.language.transcripts import clean_transcript
from speechprobe.recipes.verb_particle.items.uses import find_uses

pytestmark = pytest.mark.online


def tags(text, target="up"):
    return find_uses([text], target, locate_tagger())[0]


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


def treebank(folder):
    """Each sentence, with the start of each "up" that follows a verb."""
    for file in sorted(folder.glob("*.conllu")):
        for block in file.read_text("utf-8").strip().split("\n\n"):
            lines = block.splitlines()
            text = next(
                line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")
            )
            tokens = [line.split("\t") for line in lines if line.split("\t")[0].isdigit()]
            gold, position, previous = set(), 0, None
            for _, form, _, upos, *_ in tokens:
                if (start := text.find(form, position)) >= 0:
                    position = start + len(form)
                    if form.lower() == "up" and previous == "VERB":
                        gold.add(start)
                previous = upos
            yield text, gold


@pytest.mark.slow
@pytest.mark.parametrize("recase", [str, str.lower, str.upper])
def test_agreement_with_the_treebank_in_any_case(shared, recase):
    texts, golds = zip(*treebank(shared / "text/ud-up"), strict=True)
    tagged = find_uses([recase(text) for text in texts], "up", locate_tagger())
    found = [{use.char_start for use in uses if use.phrase} for uses in tagged]
    hits = sum(len(ours & gold) for ours, gold in zip(found, golds, strict=True))
    f1 = 2 * hits / (sum(map(len, found)) + sum(map(len, golds)))
    print(f"F1 {f1:.4f} over {sum(map(len, golds))} gold tokens")
    assert f1 >= 0.98
