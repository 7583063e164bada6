import pytest

from corpora.records import Segment
from corpora.units.overlap import fragment_marks, text_marks, without_overlap

TRAINED_ON = "At dawn the old man walked up the hill to see his goats."


@pytest.mark.parametrize(
    ("item", "overlaps"),
    [
        ("At dawn, the old man walked up the hill to see his goats!", True),
        ("Then the old man walked up the hill to town.", True),
        ("The old man walked up the hill.", True),
        ("Walked up the hill", True),
        ("Up the hill.", False),
        ("A girl walked up the hill.", False),
    ],
)
def test_a_sentence_overlaps_with_its_long_runs_and_its_fragments(item, overlaps):
    marks = text_marks(item, "up")
    assert bool(marks & (text_marks(TRAINED_ON) | fragment_marks(TRAINED_ON, "up"))) == overlaps
    kept, [ledger] = without_overlap([Segment("a", "a", TRAINED_ON)], marks, "up")
    assert (len(kept), ledger.entered) == (not overlaps, 1)
