"""Telling whether two units come from the same sentence, without keeping its words."""

from functools import lru_cache

import pandas as pd

from corpora.io.contents import audio_digest
from corpora.io.files import digest
from corpora.language.sentences import split_sentences
from corpora.language.words import fold, word_spans
from corpora.ledger import Ledger
from corpora.records import Segment

RUN_OF_WORDS = 8  # so many words in a row are no coincidence
_MARK_DIGITS = 12


@lru_cache(maxsize=1_000)
def text_marks(text: str, word: str = "") -> frozenset[str]:
    """Hashes of a text, of its sentences that hold `word`, and of its long runs of words.

    Letter case and punctuation do not count.
    """
    words = _words(text)
    sentences = (_words(one) for one in split_sentences(text) if fold(word) in fold(one))
    runs = (words[first : first + RUN_OF_WORDS] for first in range(len(words) - RUN_OF_WORDS + 1))
    return frozenset(digest(part)[:_MARK_DIGITS] for part in (words, *sentences, *runs) if part)


def unit_marks(units: pd.DataFrame, hears: bool) -> list[frozenset[str]]:
    """For each unit, the marks of its text and of any audio. Units that share one overlap."""
    return [
        text_marks(segment.text, word)
        | ({audio_digest(segment.audio)[:_MARK_DIGITS]} if hears and segment.audio else set())
        for segment, word in zip(units["source"], units["word"], strict=True)
    ]


def without_overlap(
    segments: list[Segment], marks: frozenset[str]
) -> tuple[list[Segment], list[Ledger]]:
    """The segments whose text has none of the marks, and an account if there are any marks."""
    if not marks:
        return segments, []
    shared = {segment.id for segment in segments if marks & text_marks(segment.text)}
    ledger = Ledger("hold out", "segments", len(segments) - len(shared))
    ledger.drop_all(sorted(shared), "shares a sentence with your items")
    return [segment for segment in segments if segment.id not in shared], [ledger]


def _words(text: str) -> list[str]:
    folded = fold(text)
    return [folded[first:last] for first, last in word_spans(text)]
