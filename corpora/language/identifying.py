"""Which language a short text is in, by how common its words are in each of wordfreq's lists."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from math import log10
from statistics import fmean
from typing import NamedTuple

from corpora.language.names import ENGLISH
from corpora.language.words import fold, words_of

UNKNOWN = "und"

_FEWEST_WORDS = 4
# Syllables and short non-words, as in stimuli, are words of some language by chance.
_MEAN_LETTERS = {False: 2.5, True: 4.5}  # by `is_pooled`
_POOLED_WORDS = 10
# Fits are means of log10 frequencies. Running text has about -3.3 in its own language.
_UNLISTED, _GOOD_FIT, _NO_FIT = -7.0, -4.0, -6.3
_MARGIN = 1.0
_LISTED_SHARE = 0.7
# One's text can fit the other's list better than its own, as traditional Chinese does Japanese.
_ALIKE = ({"zh", "ja", "yue"}, {"da", "no", "nn"}, {"id", "ms"})
_LISTS_BY_OTHER_NAMES = {"no": "nb", "tl": "fil"}


class Excerpt(NamedTuple):
    """A text to judge. One that `is_pooled` joins several short ones, such as a list of words."""

    text: str
    words: list[str]
    is_pooled: bool = False


def excerpts_of(texts: Iterable[str], language: str) -> Iterator[Excerpt]:
    pool: dict[str, None] = {}
    for text in texts:
        words = _words(text, language)
        if len(words) >= _FEWEST_WORDS:
            yield Excerpt(text, words)
            continue
        pool |= dict.fromkeys(words)
        if len(pool) >= _POOLED_WORDS:
            yield Excerpt(", ".join(pool), list(pool), True)
            pool = {}
    if len(pool) >= _FEWEST_WORDS:
        yield Excerpt(", ".join(pool), list(pool), True)


def fits(excerpt: Excerpt, language: str) -> bool:
    """Whether the words are common in the language. A text that fails may only have rare ones."""
    return language in _lists() and _fit(excerpt.words, language) > _GOOD_FIT


def other_language(excerpt: Excerpt, stated: str) -> str | None:
    """The language that the excerpt is plainly in, if that is not the stated one.

    UNKNOWN is for running text that is said to be English, and fits no list.
    """
    words = excerpt.words
    if excerpt.text.isascii() and fmean(map(len, words)) < _MEAN_LETTERS[excerpt.is_pooled]:
        return None
    if stated not in _lists():  # its neighbours' lists would fit it, as Dutch does Afrikaans
        return ENGLISH if not excerpt.is_pooled and fits(excerpt, ENGLISH) else None
    alike = {code for group in _ALIKE if stated in group for code in group}
    best = max(sorted(_lists().keys() - alike), key=lambda code: _fit(words, code))
    stated_fit = _fit(words, stated)
    is_listed = fmean(word in _frequencies(best) for word in words) >= _LISTED_SHARE
    if is_listed and _fit(words, best) - stated_fit >= _MARGIN:
        return best
    is_sentence = not excerpt.is_pooled and len(words) > _FEWEST_WORDS
    return UNKNOWN if stated == ENGLISH and is_sentence and stated_fit < _NO_FIT else None


def is_likelier(texts: Iterable[str], language: str, rival: str) -> bool:
    """Whether the texts are plainly in `language` rather than in `rival`."""
    words = _words(" ".join(texts), language)
    if not words or language not in _lists():
        return False
    if rival not in _lists():
        return language == ENGLISH and _fit(words, language) > _GOOD_FIT
    return _fit(words, language) - _fit(words, rival) >= _MARGIN / 2


def _words(text: str, language: str) -> list[str]:
    """The distinct words, spelled as in the lists. Numbers and codes belong to no language."""
    parts = (part for word in words_of(fold(text, language)) for part in re.split("[-']", word))
    return [*dict.fromkeys(p.casefold() for p in parts if not re.search(r"[\d&]", p))]


def _fit(words: Sequence[str], language: str) -> float:
    frequencies = _frequencies(language)
    return fmean(log10(frequencies[word]) if word in frequencies else _UNLISTED for word in words)


@cache
def _lists() -> dict[str, str]:
    """wordfreq's name for each language that it has. Its one list for three Slavic ones is sh."""
    import wordfreq

    codes = {name: code for code, name in _LISTS_BY_OTHER_NAMES.items()}
    return {codes.get(name, name): name for name in wordfreq.available_languages("small")}


@cache
def _frequencies(language: str) -> Mapping[str, float]:
    import wordfreq

    return wordfreq.get_frequency_dict(_lists()[language], "small")
