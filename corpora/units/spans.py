"""Finding the word that a row of the user's table names in that row's text."""

import re
import unicodedata

from corpora.errors import UnusableError
from corpora.language.names import ENGLISH
from corpora.language.words import Span, fold, word_spans

LAST = -1
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "last": LAST}
_NUMBER = re.compile(r"(\d{1,6})(?:[.,]0*|st|nd|rd|th)?")


def spans_of(word: str, text: str, language: str = ENGLISH) -> list[Span]:
    """Each use of a word, or of several in a row. Case and punctuation do not count.

    >>> spans_of("give up", "Give up, or give it up.")
    [(0, 7)]
    """
    wanted, spans = _words(word, word_spans(word), language), word_spans(text)
    words, count = _words(text, spans, language), len(wanted)
    return [
        (spans[first][0], spans[first + count - 1][1])
        for first in range(len(words) - count + 1 if count else 0)
        if words[first : first + count] == wanted
    ]


def read_occurrence(cell: str) -> int:
    """A count from 1, or LAST."""
    cell = cell.lower()
    if number := _NUMBER.fullmatch(cell):
        return int(number[1])
    if cell not in _ORDINALS:
        raise UnusableError("occurrence is not a whole number", cell)
    return _ORDINALS[cell]


def choose_span(word: str, text: str, occurrence: int | None, language: str = ENGLISH) -> Span:
    """The use of the word that is meant. Raises UnusableError unless there is exactly one."""
    spans = spans_of(word, text, language)
    if not spans:
        raise UnusableError("word is not in its text", word)
    if occurrence is None and len(spans) > 1:
        raise UnusableError("word is in its text more than once, and no occurrence is given", word)
    if (occurrence or 1) > len(spans):
        raise UnusableError("word is in its text fewer times than its occurrence", word)
    return spans[LAST if occurrence == LAST else (occurrence or 1) - 1]


def _words(text: str, spans: list[Span], language: str) -> list[str]:
    return [unicodedata.normalize("NFC", fold(text[first:last], language)) for first, last in spans]
