import pytest

from corpora.alignment import WORDS, Alignment, Timed, Untimed
from corpora.errors import InputError
from corpora.records import Segment
from corpora.units.neighbours import with_word_at
from corpora.units.table import Unit, unit_table

TIMES = Alignment(
    2, {WORDS: [Timed(0, 4, 0.1, 0.4), Timed(8, 10, 0.6, 0.7)]}, [Untimed(5, 7, "lost")]
)
SEGMENT = Segment("a", "a", "Pick it up, it said", alignment=TIMES)
UNITS = unit_table(Unit(SEGMENT, *span) for span in [(0, 4), (8, 10), (15, 19)]).set_axis([7, 3, 5])


def found(units, at, timed=False):
    kept, drops = with_word_at(units, at, timed)
    spans = zip(kept["at_char_start"], kept["at_char_end"], strict=True)
    return [SEGMENT.text[a:b] for a, b in spans], [drop.reason for drop in drops]


def test_a_unit_without_the_neighbour_is_dropped_for_that():
    assert found(UNITS, "previous") == (["it", "it"], ["unit has no previous word"])
    assert found(UNITS, "next") == (["it", "it"], ["unit has no next word"])
    assert found(UNITS[1:2], "previous", timed=True) == ([], ["word to edit: lost"])


def test_a_column_must_name_one_word():
    units = UNITS.assign(Verb=["it", "PICK", None])
    reasons = ["word to edit is in the text more than once", "row names no word to edit"]
    assert found(units, "verb") == (["Pick"], reasons)
    assert with_word_at(units, "verb", True)[0][["at_start", "at_end"]].values.tolist() == [
        [0.1, 0.4]
    ]
    with pytest.raises(InputError, match=r"no column 'noun'\. They have: item"):
        with_word_at(units, "noun", False)
