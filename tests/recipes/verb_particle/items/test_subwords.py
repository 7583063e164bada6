"""The subword experiment in speech."""

from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora.alignment import PHONES, WORDS, Alignment, Timed
from corpora.records import AudioSpan, Segment
from corpora.units.patterns import Pattern
from corpora.units.table import with_times
from speechprobe.recipes.verb_particle.items.subwords import (
    at_their_phones,
    can_be_negative,
    is_said_inside,
    read_inside,
)
from speechprobe.recipes.verb_particle.items.table import Item, item_table


@pytest.mark.parametrize(
    ("target", "said", "unsaid"),
    [
        ("up", "update couple cup's", "soup group pupil apply"),
        ("out", "about", "south youth doubt"),
    ],
)
def test_a_host_has_the_targets_letters_and_phones(target, said, unsaid):
    assert all(is_said_inside(target, word) for word in said.split())
    assert not any(is_said_inside(target, word) for word in unsaid.split())


def test_a_negative_is_longer_than_the_target_and_lacks_its_phones():
    assert [can_be_negative("up", word) for word in ("table", "at", "apply")] == [
        True,
        False,
        False,
    ]


def cut(host, centiseconds):
    """A pair of items in "cups stand", whose first word is said as `host`."""
    labels, edges = [*host.split(), "S", "T", "AE1", "N", "D"], [0, *accumulate(centiseconds)]
    phones = [
        Timed(*((0, 4) if n < 4 else (5, 10)), edges[n] / 100, edges[n + 1] / 100, label=label)
        for n, label in enumerate(labels)
    ]
    words = [Timed(0, 4, 0, phones[3].end), Timed(5, 10, phones[4].start, phones[-1].end)]
    times = Alignment(9, {WORDS: words, PHONES: phones})
    segment = Segment("s", "r", "cups stand", AudioSpan("a.wav"), alignment=times)
    pair = [
        Item(segment, *span, "train", role, None, "subword")
        for span, role in (((0, 4), "subword"), ((5, 10), "negative"))
    ]
    timed, _ = with_times(item_table(pair, Pattern.parse("VERB [up]")), {"s": segment})
    return *at_their_phones(timed, "up"), phones


@settings(max_examples=8)
@given(st.lists(st.integers(5, 12), min_size=9, max_size=9))
def test_a_positive_is_its_phones_and_its_negative_lasts_as_long(centiseconds):
    items, drops, phones = cut("K AH1 P S", centiseconds)
    positive, negative = items.itertuples()
    assert not drops
    assert (positive.start, positive.end, positive.focus) == (phones[1].start, phones[2].end, 2)
    assert positive.phones == "AH P"
    assert negative.end - negative.start == pytest.approx(positive.end - positive.start)
    assert negative.start in [phone.start for phone in phones[4:]]
    assert negative.end <= phones[-1].end


def test_a_pair_is_dropped_if_the_target_is_not_said_or_cannot_be_matched():
    assert [drop.reason for drop in cut("K UW P S", [9] * 9)[1]] == ["'up' is not said in it"]
    [drop] = cut("K AH P S", [20] * 4 + [3] * 5)[1]
    assert drop.reason == "its negative is shorter than it"


def test_a_users_word_is_read_where_training_read_it():
    trained, _, phones = cut("K AH1 P S", [9] * 9)
    whole = trained.assign(start=[0, phones[4].start], end=[phones[3].end, phones[-1].end])
    read, drops = read_inside(whole, "up", hears=True)
    assert not drops
    assert read[["start", "end", "focus"]].iloc[0].tolist() == [phones[1].start, phones[2].end, 2]
    assert read.iloc[1].equals(whole.iloc[1])
    assert len(read_inside(cut("K UW P S", [9] * 9)[0], "up", hears=True)[1]) == 1
