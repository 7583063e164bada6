"""Whether a word may have been parted from the one that it belongs with."""

import re

from corpora.language.transcripts.vocabulary import ENDS_IN_IN, HESITATION
from corpora.language.words import fold
from corpora.records import Segment

_LOOKBACK = 40  # characters
_HESITATION = re.compile(rf"\b(?:{HESITATION})[\s,.…–—-]*$")
_DROPPED_G = re.compile(rf"\b{ENDS_IN_IN} $")
_MARKED_DROPPED_G = re.compile(rf"\b{ENDS_IN_IN}' $")  # only a transcript has its g put back
_FILLER = re.compile(
    r"\b(?:you know|y'know|i mean|like|well|sort of|kind of|sorta|kinda|yeah|okay|sorry)[\s,]*$"
)
# Anything but the punctuation of clauses: a dash, a cut-off, dots, or a sign that we do not know.
_SIGN = re.compile(r"\w\s*(?:\.\.|[^\w\s.,;?!]|_)[^\w?!]*$")


def follows_hesitation(text: str, char_start: int) -> bool:
    """Whether "uh" or the like comes directly before a word. A tagger may take it for a verb."""
    return _HESITATION.search(_before(text, char_start)) is not None


def is_interrupted(segment: Segment, char_start: int, char_end: int) -> bool:
    """Whether a hesitation comes directly before a word or, in speech, any break in the flow.

    The "up" of "looked uh up" or "looked (0.4) up" is no phrase's, yet it does not stand alone.
    """
    before = _before(segment.text, char_start)
    if char_start in segment.interruptions or _HESITATION.search(before):
        return True
    if segment.audio is None:
        return _MARKED_DROPPED_G.search(before) is not None
    is_repeated = re.findall(r"\w+", before)[-1:] == [fold(segment.text[char_start:char_end])]
    return is_repeated or any(kind.search(before) for kind in (_FILLER, _SIGN, _DROPPED_G))


def _before(text: str, char_start: int) -> str:
    return fold(text[max(0, char_start - _LOOKBACK) : char_start])
