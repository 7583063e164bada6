"""Whether a word may have been parted from the one that it belongs with."""

import re

from corpora.language.conventions.small_words import filler, hesitation
from corpora.language.names import ENGLISH
from corpora.language.transcripts.vocabulary import ENDS_IN_IN
from corpora.language.words import fold
from corpora.records import Segment

_LOOKBACK = 40  # characters
_DROPPED_G = re.compile(rf"\b{ENDS_IN_IN} $")
_MARKED_DROPPED_G = re.compile(rf"\b{ENDS_IN_IN}' $")  # only a transcript has its g put back
# Anything but the punctuation of clauses: a dash, a cut-off, dots, or a sign that we do not know.
_SIGN = re.compile(r"\w\s*(?:\.\.|[^\w\s.,;?!]|_)[^\w?!]*$")


def follows_hesitation(text: str, char_start: int, language: str = ENGLISH) -> bool:
    """Whether "uh" or the like comes directly before a word. A tagger may take it for a verb."""
    before = _before(text, char_start, language)
    return re.search(rf"\b(?:{hesitation(language)})[\s,.…–—-]*$", before) is not None


def is_interrupted(segment: Segment, char_start: int, char_end: int) -> bool:
    """Whether a hesitation comes directly before a word or, in speech, any break in the flow.

    The "up" of "looked uh up" or "looked (0.4) up" is no phrase's, yet it does not stand alone.
    """
    text, language = segment.text, segment.language
    if char_start in segment.interruptions or follows_hesitation(text, char_start, language):
        return True
    before = _before(text, char_start, language)
    if language == ENGLISH and (_DROPPED_G if segment.audio else _MARKED_DROPPED_G).search(before):
        return True
    if segment.audio is None:
        return False
    is_repeated = re.findall(r"\w+", before)[-1:] == [fold(text[char_start:char_end], language)]
    follows_filler = re.search(rf"\b(?:{filler(language)})[\s,]*$", before)
    return is_repeated or bool(follows_filler or _SIGN.search(before))


def _before(text: str, char_start: int, language: str) -> str:
    return fold(text[max(0, char_start - _LOOKBACK) : char_start], language)
