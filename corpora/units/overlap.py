"""Telling whether two units come from the same sentence, without keeping its words."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import pandas as pd

from corpora.io.contents import audio_digest
from corpora.io.files import digest
from corpora.language.sentences import split_sentences
from corpora.language.words import fold, word_spans
from corpora.ledger import Ledger
from corpora.records import Segment

RUN_OF_WORDS = 8  # so many words in a row are no coincidence
SHORTEST_FRAGMENT = 4  # nor is a whole text of so many, inside another
_MARK_DIGITS = 12


@lru_cache(maxsize=1_000)
def text_marks(text: str, word: str = "") -> frozenset[str]:
    """Hashes of a text, of its sentences that hold `word`, and of its long runs of words.

    Letter case and punctuation do not count.
    """
    words = _words(text)
    sentences = (_words(one) for one in split_sentences(text) if fold(word) in fold(one))
    return _marks([words, *sentences, *_runs(words, RUN_OF_WORDS)])


def fragment_marks(text: str, word: str) -> frozenset[str]:
    """The marks that a short text would have if it were cut from this one, around `word`.

    They are for one side of a comparison only, since any two texts may share four words.
    """
    words, wanted = _words(text), fold(word)
    runs = (run for size in range(SHORTEST_FRAGMENT, RUN_OF_WORDS) for run in _runs(words, size))
    return _marks(run for run in runs if wanted in " ".join(run))


def unit_marks(units: pd.DataFrame, hears: bool) -> list[frozenset[str]]:
    """For each unit, the marks of its text and of any audio. Units that share one overlap."""
    return [
        text_marks(segment.text, word)
        | ({audio_digest(segment.audio)[:_MARK_DIGITS]} if hears and segment.audio else set())
        for segment, word in zip(units["source"], units["word"], strict=True)
    ]


def without_overlap(
    segments: list[Segment], marks: frozenset[str], word: str
) -> tuple[list[Segment], list[Ledger]]:
    """The segments with none of the marks, even around `word`, and an account if any are given."""
    if not marks:
        return segments, []
    shared = {
        segment.id
        for segment in segments
        if marks & text_marks(segment.text) or marks & fragment_marks(segment.text, word)
    }
    ledger = Ledger("hold out", "segments", len(segments) - len(shared))
    ledger.drop_all(sorted(shared), "shares a sentence with your items")
    return [segment for segment in segments if segment.id not in shared], [ledger]


def _marks(runs: Iterable[list[str]]) -> frozenset[str]:
    return frozenset(digest(run)[:_MARK_DIGITS] for run in runs if run)


def _runs(words: list[str], size: int) -> Iterator[list[str]]:
    return (words[first : first + size] for first in range(len(words) - size + 1))


def _words(text: str) -> list[str]:
    folded = fold(text)
    return [folded[first:last] for first, last in word_spans(text)]
