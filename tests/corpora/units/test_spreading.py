from collections import Counter

import pytest

from corpora.records import Segment
from corpora.units.spreading import enough_segments


def choose(segments, units_each):
    counted = []
    chosen = enough_segments(
        segments, lambda batch: counted.extend(batch) or [units_each] * len(batch), 1_000, 0
    )
    return chosen, len(counted)


@pytest.mark.parametrize("units_each", [10, 5_000])
def test_a_large_corpus_gives_five_segments_of_each_of_some_speakers(units_each):
    segments = [Segment(str(n), "r", "", speaker=f"s{n % 300}") for n in range(3_000)]
    chosen, counted = choose(segments, units_each)
    assert list(Counter(segment.speaker for segment in chosen).values()) == [5] * 20
    assert counted == 200
    assert choose(segments[::-1], units_each)[0] == chosen


def test_a_small_corpus_is_taken_whole():
    segments = [Segment(f"{n:03}", "r", "") for n in range(450)]
    assert choose(segments, 1) == (segments, 450)
