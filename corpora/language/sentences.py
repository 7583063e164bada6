"""Splitting documents into sentences by rule, so that only those that matter reach spaCy."""

import re
from collections.abc import Iterator

from corpora.language.names import ENGLISH
from corpora.language.wrapping import unwrap

LONGEST_SENTENCE = 1_000  # characters

_END = re.compile(r"""[.?!](?<![.?!]{2})[.?!]*+["'”’)\]]*+(?:\s+|$)|\n""")
_ABBREVIATION = re.compile(
    r"\b(?:mrs?|ms|dr|st|prof|rev|capt|col|gen|sgt|jr|sr|mme|messrs|vs|figs?|al|[a-hj-z])\.\s+$",
    re.IGNORECASE,
)
_LONGEST_ABBREVIATION = 8
_OTHER_END = re.compile(r"[。！？]+[」』”’）]*|[.?!][«“](?= \W?[A-ZÄÖÜ])")  # noqa: RUF001


def split_sentences(text: str, language: str = ENGLISH) -> Iterator[str]:
    text = unwrap(text)
    for sentence in _english(text) if language == ENGLISH else _by_simplemma(text, language):
        yield from _bounded(sentence)


def _by_simplemma(text: str, language: str) -> Iterator[str]:
    """simplemma knows ordinals and abbreviations, but not Chinese marks or German quotes."""
    import simplemma

    for line in _OTHER_END.sub("\\g<0>\n", text).split("\n"):
        yield from simplemma.split_sentences(line, language)


def _english(text: str) -> Iterator[str]:
    start = 0
    for mark in _END.finditer(text):
        end = mark.end()
        if "\n" not in mark[0] and _continues(text, mark):
            continue
        yield text[start:end]
        start = end
    yield text[start:]


def _continues(text: str, mark: re.Match[str]) -> bool:
    if mark[0][0] == ".":
        lookback = max(0, mark.start() - _LONGEST_ABBREVIATION)
        return _ABBREVIATION.search(text, lookback, mark.end()) is not None
    # As in: "Who?" she asked.
    return mark[0].rstrip()[-1] not in "?!" and text[mark.end() : mark.end() + 1].islower()


def _bounded(sentence: str) -> Iterator[str]:
    """The sentence with single spaces, cut at commas if it is too long to be one."""
    sentence, start = " ".join(sentence.split()), 0
    while len(sentence) - start > LONGEST_SENTENCE:
        earliest, limit = start + LONGEST_SENTENCE // 2, start + LONGEST_SENTENCE
        cut = max(sentence.rfind(mark, earliest, limit) for mark in (", ", "; ")) + 1
        cut = cut or sentence.rfind(" ", earliest, limit) + 1 or limit
        yield sentence[start:cut].strip()
        start = cut
    if rest := sentence[start:].strip():
        yield rest
