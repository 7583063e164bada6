import random
from collections import Counter, defaultdict
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from corpora import ledger as ledgers
from corpora.language.words import occurrences
from corpora.records import AudioSpan, Drop, Segment
from corpora.units.patterns import Pattern
from corpora.units.quotas import account_for, choose_units
from speechprobe.recipes.verb_particle.items import sampling
from speechprobe.recipes.verb_particle.items.candidates import sort_uses
from speechprobe.recipes.verb_particle.items.rules import SamplingRules
from speechprobe.recipes.verb_particle.items.scanning import scan_corpus
from speechprobe.recipes.verb_particle.items.shortlist import MatchSeeker
from speechprobe.recipes.verb_particle.items.uses import Use

RULES = SamplingRules(
    Pattern.parse("VERB [up]"),
    "preposition",
    min_per_phrase=3,
    max_per_phrase=6,
    positives=1_000,
    subwords=True,
)
VERBS = ["set", "pick", "give", "look"]
HOSTS = ["setup", "pickups", *(f"cup{letter}" for letter in "abcdefghijklmnop")]


def draw_sample(segments, uses, rules):
    return sampling.draw_sample(sort_uses(segments, uses, rules), rules)


def corpus(seed, size=150):
    """Random sentences, some repeated, tagged by rule: "up" is a preposition after "way"."""
    rng = random.Random(seed)
    pieces = [*(f"{verb} up" for verb in VERBS), "way up", "way up", "it up", *rng.sample(HOSTS, 3)]
    segments = []
    for number in range(size):
        words = [
            *rng.choices([*pieces, rng.choice(HOSTS)], k=rng.randint(1, 2)),
            *rng.choices("abcdefg", k=2),
        ]
        segments.append(
            Segment(f"s{number}", f"r{rng.randrange(12)}", " ".join(words), AudioSpan("a.wav"))
        )
    uses = {}
    for text in {segment.text for segment in segments}:
        before = [(span, text[slice(*word)]) for span, word in occurrences(text, "up")]
        uses[text] = [
            Use(*span, f"{word} up" if word in VERBS else None, word == "way")
            for span, word in before
        ]
    return segments, uses


@settings(max_examples=30)
@given(
    st.integers(0, 10_000), st.sampled_from(["preposition", "any"]), st.sampled_from([10, 1_000])
)
def test_splits_never_leak_and_every_word_is_accounted_for(seed, standalone, positives):
    segments, uses = corpus(seed)
    rules = replace(RULES, standalone=standalone, positives=positives, seed=seed)
    sample = draw_sample(segments, uses, rules)
    everything = [item for quota in sample.quotas for pick in quota.picks for item in pick]

    splits = defaultdict(set)
    for item in everything:
        splits[item.segment.text].add(item.split)
        if item.split != "test":
            splits[item.segment.recording].add(item.split)
    assert all(len(own) == 1 for own in splits.values())
    assert len({item.id for item in everything}) == len(everything)

    items = choose_units(sample.quotas, {})
    assert all(3 <= n <= 6 for n in Counter(item.phrase for item in items if item.phrase).values())
    assert all("up" not in item.word for item in items if item.role == "negative")
    subwords = [item.word for item in everything if item.role == "subword"]
    assert len(set(subwords)) == len(subwords)
    assert not {"setup", "pickups"} & set(subwords)
    for split in ("train", "validation"):
        roles = Counter(item.role for item in items if item.split == split)
        assert roles["negative"] == roles["standalone"] + roles["subword"]
        assert roles["standalone"] <= positives

    assert sort_uses(segments, uses, rules).ledger.kept == sample.ledgers[0].entered
    assert account_for(sample.quotas, {}).entered == len(everything)
    assert (
        draw_sample(random.Random(1).sample(segments, len(segments)), uses, rules).quotas
        == sample.quotas
    )


def test_training_takes_four_fifths_or_the_limit():
    segments = [Segment(f"s{n}", f"r{n}", f"way up {n} x", AudioSpan("a.wav")) for n in range(100)]
    uses = {segment.text: [Use(4, 6, None, True)] for segment in segments}
    for positives, expected in ((1_000, (80, 20)), (60, (60, 40)), (10, (10, 10))):
        items = choose_units(
            draw_sample(segments, uses, replace(RULES, positives=positives)).quotas, {}
        )
        sizes = Counter(item.split for item in items if item.role == "standalone")
        assert (sizes["train"], sizes["validation"]) == expected


def test_the_reserve_replaces_a_failed_pair():
    quotas = draw_sample(*corpus(0), replace(RULES, positives=10)).quotas
    positive, negative = quotas[0].picks[0]
    failures = {negative.id: Drop(negative.id, "bad audio")}
    items = choose_units(quotas, failures)
    assert len(items) == len(choose_units(quotas, {}))
    assert positive not in items
    assert account_for(quotas, failures).reasons["bad audio"] == 2


def test_the_subword_experiment_leaves_the_first_ones_items_alone():
    both, first = (
        choose_units(draw_sample(*corpus(3), replace(RULES, subwords=s)).quotas, {})
        for s in (True, False)
    )
    assert [item for item in both if item.experiment == "standalone"] == first != both


def test_a_scan_ignores_order_and_counts_what_it_cannot_list(monkeypatch):
    monkeypatch.setattr(ledgers, "MAX_LISTED", 5)
    segments, _ = corpus(0, 400)
    forward, backward = (
        scan_corpus(order, True, MatchSeeker(RULES)) for order in (segments, segments[::-1])
    )
    assert forward.segments == backward.segments
    rows = ledgers.drop_table([forward.ledger])
    assert len(rows) == 6
    assert rows["count"].sum() + len(forward.segments) == 400


def test_one_document_still_gives_subwords_to_both_splits():
    segments, uses = corpus(0, 400)
    document = [replace(segment, recording="one", audio=None) for segment in segments]
    items = choose_units(draw_sample(document, uses, RULES).quotas, {})
    assert {item.split for item in items if item.role == "subword"} == {"train", "validation"}


def test_keeping_every_segment_leaves_the_candidates_as_they_were():
    segments, _ = corpus(0, 400)
    some, every = (
        scan_corpus(segments, True, MatchSeeker(RULES), keep_all) for keep_all in (False, True)
    )
    assert [segment for segment in every.segments if segment.id not in every.spare] == some.segments
    assert len(every.segments) == 400


@given(st.integers(0, 1_000))
def test_a_large_recording_does_not_starve_validation(seed):
    recordings = ["large"] * 12 + [f"r{n}" for n in range(28)]
    segments = [
        Segment(f"s{n}", r, f"way up {n} x", AudioSpan("a.wav")) for n, r in enumerate(recordings)
    ]
    uses = {segment.text: [Use(4, 6, None, True)] for segment in segments}
    items = choose_units(draw_sample(segments, uses, replace(RULES, seed=seed)).quotas, {})
    assert sum(item.split == "validation" and item.role == "standalone" for item in items) >= 6


def test_separate_takes_of_a_sentence_count_but_a_repeat_in_long_recordings_does_not():
    uses = {"pick up x": [Use(5, 7, "pick up", False)]}
    for recording, expected in (("s{}", 4), ("podcast{}", 1)):
        segments = [
            Segment(f"s{n}", recording.format(n), "pick up x", AudioSpan("a.wav")) for n in range(4)
        ]
        sample = draw_sample(segments, uses, replace(RULES, min_per_phrase=1))
        assert len(choose_units(sample.quotas, {})) == expected
