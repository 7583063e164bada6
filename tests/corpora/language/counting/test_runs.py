from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora.errors import InputError
from corpora.language.counting import runs
from corpora.language.counting.counts import count_listed, read_counts
from corpora.language.phrases import Phrase
from corpora.language.words import fold, word_spans
from corpora.language.wrapping import unwrap
from corpora.records import Segment

PIECES = st.sampled_from(["a ", "B ", "and ", "and", "a-", ", ", "\n", "\t", "a’b ", "(", "&"])
WORDS = st.sampled_from([(), ("a",), ("b'c", "and")])


def documents(*texts):
    return [Segment("", "", text) for text in texts]


@settings(max_examples=40)
@given(st.lists(st.lists(PIECES, max_size=25).map("".join), max_size=3))
def test_runs_equal_a_plain_walk_over_the_words(texts):
    expected = Counter()
    for text in map(unwrap, texts):
        spans = word_spans(text)
        for run in zip(spans, spans[1:], spans[2:], strict=False):
            words = [fold(text[a:b]) for a, b in run]
            if words[1] == "and" and not any(
                text[a[1] : b[0]].strip(" \t") for a, b in pairwise(run)
            ):
                expected[" ".join(words)] += 1
    shape = (None, frozenset(["and"]), None)
    assert runs.count_shapes(documents(*texts), [shape]).runs == expected
    wanted = [tuple(run.split()) for run in sorted(expected)[::2]]
    found = runs.count_runs(documents(*texts), wanted).runs
    assert found == {run: expected[run] for run in map(" ".join, wanted)}


def test_the_second_count_is_of_the_words_before_the_bracket():
    text = "Bread and butter, bread and jam; bread, and butter. As well as can be."
    phrases = ["bread and butter", "as [well] as", "[bread] and jam", "jam and bread"]
    table = count_listed(documents(text), [*map(Phrase.parse, phrases)]).table
    assert table.to_numpy().tolist() == [
        ["[bread] and jam", 1, 14],
        ["as [well] as", 1, 2],
        ["bread and butter", 1, 2],
    ]


@settings(max_examples=30)
@given(WORDS, WORDS.filter(bool), WORDS)
def test_a_phrase_is_known_by_its_spelling(before, read, after):
    phrase = Phrase(before, read, after)
    assert Phrase.parse(str(phrase)) == Phrase.parse(phrase.bracketed) == phrase


def test_a_counts_file_may_bracket_the_last_word_too(tmp_path):
    (tmp_path / "c.csv").write_text(
        "phrase,count,before_count\nPick it [up],2,5\nas [ well] as,1,3"
    )
    assert read_counts(tmp_path / "c.csv")["phrase"].tolist() == ["pick it up", "as [well] as"]


def test_too_many_runs_are_thinned_fairly_or_refused(monkeypatch):
    monkeypatch.setattr(runs, "_MAX_CANDIDATES", 300)
    monkeypatch.setattr(runs, "_BATCH_CHARACTERS", 5_000)
    monkeypatch.setattr(runs, "map_on_cores", map)
    texts = [f"w{n} and x. " * (1 + n % 2) for n in range(1_000)]
    shape = (None, frozenset(["and"]), None)
    (every, tokens), (twice, _) = (
        runs.common_runs(documents(*texts), shape, fewest, 0) for fewest in (1, 2)
    )
    assert tokens == 1_500
    assert 100 < len(every) <= 300
    assert twice == [run for run in every if int(run.split()[0][1:]) % 2]
    assert 0.4 < len(twice) / len(every) < 0.6
    assert runs.common_runs(documents(*texts[::-1]), shape, 1, 0)[0] == every
    monkeypatch.setattr(runs, "MAX_RUNS", 300)
    with pytest.raises(InputError, match="more than 300 different phrases"):
        runs.count_shapes(documents(*texts), [shape])
