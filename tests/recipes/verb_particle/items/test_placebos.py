import random

import pytest

from corpora.language.words import occurrences
from corpora.records import AudioSpan, Segment
from corpora.units.patterns import Pattern
from corpora.units.quotas import choose_units
from speechprobe.recipes.verb_particle.items.placebos import FURTHER_READING, draw_placebo
from speechprobe.recipes.verb_particle.items.rules import SamplingRules
from speechprobe.recipes.verb_particle.items.table import Item
from speechprobe.recipes.verb_particle.items.uses import Use

RULES = SamplingRules(Pattern.parse("VERB [up]"), "preposition", 20, 20, positives=50)


def corpus(seed, is_speech):
    """Each segment has one "up". The target reads half of the segments."""
    rng, segments, uses, read = random.Random(seed), [], {}, []
    for number in range(600):
        parts = ["so", "then", "in his room", "up", f"verb{rng.randrange(150)} his hat"]
        text = " ".join(
            [*rng.sample(parts[: 4 + number % 3 // 2], 4 + number % 3 // 2), f"n{number}"]
        )
        audio = AudioSpan("a.wav", number, number + 1) if is_speech else None
        segments.append(segment := Segment(f"s{number}", f"r{number % 40}", text, audio))
        uses[text] = [
            Use(*span, f"{verb} his" if (verb := text[slice(*before)]) != "in" else None, False)
            for span, before in occurrences(text, "his")
        ]
        if number % 2:
            [(span, _)] = occurrences(text, "up")
            read.append(Item(segment, *span, "test", "phrase", "go up"))
    return segments, uses, read


def characters_read(items):
    reach = {}
    for item in items:
        end = len(item.segment.text) if item.segment.audio else item.char_end
        reach[item.segment] = max(end, reach.get(item.segment, 0))
    return sum(reach.values())


@pytest.mark.parametrize("is_speech", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_placebo_costs_little_reading_and_leaks_nothing(seed, is_speech):
    segments, uses, read = corpus(seed, is_speech)
    items = choose_units(draw_placebo("his", segments, uses, read, RULES).quotas, {})
    train, validation, test = (
        [item for item in items if item.split == split] for split in ("train", "validation", "test")
    )
    assert len(train) == 2 * 50
    assert characters_read(read + train + validation) == characters_read(read)
    assert 1 < characters_read(read + test) / characters_read(read) <= 1 + FURTHER_READING
    assert {item.word for item in items if item.role != "negative"} == {"his"}
    assert not {i.segment for i in test} & {i.segment for i in train + validation}
    assert not {i.segment.recording for i in train} & {i.segment.recording for i in validation}


def test_the_draw_ignores_the_order_of_the_corpus_and_accounts_for_each_word():
    segments, uses, read = corpus(0, False)
    drawn = draw_placebo("his", segments, uses, read, RULES)
    assert drawn.quotas == draw_placebo("his", segments[::-1], uses, read[::-1], RULES).quotas
    picked = {pick[0].id for quota in drawn.quotas for pick in quota.picks}
    accounted = picked | {drop.id for drop in drawn.ledgers[0].listed}
    assert accounted >= {
        f"{segment.id}:{use.char_start}-{use.char_end}"
        for segment in segments
        for use in uses[segment.text]
        if use.phrase
    }
