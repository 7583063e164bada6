"""What counts as a word. Tagging, counting and alignment all use this one definition."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache

import regex
from icu4py.breakers import WordBreaker

from corpora.language.names import ENGLISH

Span = tuple[int, int]

# A word's letters may carry combining marks, soft hyphens and the joiners of Indic scripts.
_LETTERS = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*+(?:[\u200c\u200d\u00ad]++[\p{L}\p{N}\p{M}]++)*+"
# Apostrophes and single hyphens join, so "up-to-date" and "up's" are not the word "up".
WORD = regex.compile(rf"[$£€]?{_LETTERS}(?:(?:['’‐‑-]|(?<=\d)[.,:](?=\d)){_LETTERS})*+%?|&")
DOTLESS_I = ("tr", "az")  # languages in which I and İ are the capitals of two letters

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_LONGEST_WORD = 100
_LONGEST_JOINER = 4
_SPACES = " \t\u00a0"


def word_spans(text: str) -> list[Span]:
    """The characters of each word. In a script that has no spaces, a dictionary parts them.

    >>> word_spans("我喜欢 Oslo")
    [(0, 1), (1, 3), (4, 8)]
    """
    if not lacks_spaces(text):
        return [match.span() for match in WORD.finditer(text)]
    return [span for match in WORD.finditer(text) for span in _parted(match[0], match.start())]


def words_of(text: str) -> list[str]:
    return [text[start:end] for start, end in word_spans(text)]


def words_before(text: str, place: int) -> int:
    """How many words `text[:place]` has. Asking at each word of a long text reads it only once."""
    space = max(0, text.rfind(" ", 0, place))  # no word holds one
    return bisect_left(_word_starts(text), space) + len(word_spans(text[space:place]))


@lru_cache(maxsize=1)
def _word_starts(text: str) -> list[int]:
    return [start for start, _ in word_spans(text)]


def count_words(text: str) -> int:
    """Quickly, and so roughly."""
    return len(word_spans(text) if lacks_spaces(text) else text.split())


def lacks_spaces(text: str) -> bool:
    """Whether any of the text is in a script that puts no spaces between words."""
    return not text.isascii() and _UNSPACED.search(text) is not None


def _parted(run: str, start: int) -> Iterator[Span]:
    # ICU's own offsets count UTF-16 units, so the pieces are measured here.
    for piece in WordBreaker(run, "und") if lacks_spaces(run) else [run]:
        if WORD.search(piece):
            yield start, start + len(piece)
        start += len(piece)


def lower(text: str, language: str = ENGLISH) -> str:
    """Lower case, in which no character moves: `str.lower` makes two of a dotted I."""
    if language in DOTLESS_I:
        text = text.replace("I", "\N{LATIN SMALL LETTER DOTLESS I}")
    return text.replace("İ", "i").lower()


def fold(text: str, language: str = ENGLISH) -> str:
    """The spelling under which words are counted and compared. No character moves."""
    return lower(text, language).replace("’", "'")


def occurrences(folded: str, target: str) -> Iterator[tuple[Span, Span | None]]:
    """Each use of `target` in folded text, with the word before it if only spaces lie between."""
    if lacks_spaces(folded):
        yield from _among_all_words(folded, target)
        return
    for hit in re.finditer(rf"{re.escape(target)}(?![^\W_])", folded):
        start, end = hit.span()
        if folded[start - 1 : start].isalnum():
            continue
        earliest = max(0, start - _LONGEST_WORD)
        earliest += folded[earliest:start].rstrip().rfind(" ") + 1
        previous = None
        for word in WORD.finditer(folded, earliest, end + _LONGEST_JOINER):
            if word.span() == (start, end):
                adjacent = previous is not None and not folded[previous[1] : start].strip(_SPACES)
                yield (start, end), previous if adjacent else None
                break
            previous = word.span()


def _among_all_words(folded: str, target: str) -> Iterator[tuple[Span, Span | None]]:
    previous = None
    for start, end in word_spans(folded) if target in folded else ():
        if folded[start:end] == target:
            adjacent = previous is not None and not folded[previous[1] : start].strip(_SPACES)
            yield (start, end), previous if adjacent else None
        previous = start, end
