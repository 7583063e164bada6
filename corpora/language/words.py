"""What counts as a word. Tagging, counting and alignment all use this one definition."""

import re
from collections.abc import Iterator

import regex

Span = tuple[int, int]

# A word's letters may carry combining marks, soft hyphens and the joiners of Indic scripts.
_LETTERS = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*+(?:[\u200c\u200d\u00ad]++[\p{L}\p{N}\p{M}]++)*+"
# Apostrophes and single hyphens join, so "up-to-date" and "up's" are not the word "up".
WORD = regex.compile(rf"[$£€]?{_LETTERS}(?:(?:['’‐‑-]|(?<=\d)[.,:](?=\d)){_LETTERS})*+%?|&")
_LONGEST_WORD = 100
_LONGEST_JOINER = 4
_SPACES = " \t\u00a0"


def word_spans(text: str) -> list[Span]:
    return [match.span() for match in WORD.finditer(text)]


def fold(text: str) -> str:
    """The spelling under which words are counted and compared. No character moves."""
    return text.replace("İ", "I").lower().replace("’", "'")  # `lower` makes two of a dotted I


def occurrences(folded: str, target: str) -> Iterator[tuple[Span, Span | None]]:
    """Each use of `target` in folded text, with the word before it if only spaces lie between."""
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
