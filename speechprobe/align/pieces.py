"""Cutting a long recording and its transcript into pieces that can be searched one by one.

Cuts fall where the model, decoding freely, hears several of the transcript's words in a row.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein

from corpora.language.sounds.spelling import Reading
from speechprobe.align.scores import SEPARATOR, Scores

PIECE_FRAMES = 1_500
_OVERLAP = 2  # words on each side of a cut
_TELLING_LETTERS, _TELLING_SHARE, _MOST_EXTRA = 8, 0.6, 1.25
_MARGIN_FRAMES = 15  # for letters at the edges that were misheard


@dataclass(frozen=True)
class Piece:
    """`words` are searched for in `frames`. Those not `kept` only steady the edges of the rest."""

    frames: range
    words: range
    kept: range


@dataclass(frozen=True)
class Cut:
    """A place before a word, and the frames that hold the words on both sides of it."""

    word: int
    first_frame: int
    end_frame: int


def cut_pieces(frames: int, words: int, possible: Iterable[Cut]) -> list[Piece]:
    """Each word is kept by one piece. A piece is long only where nothing in it could be cut."""
    cuts, last = [Cut(0, 0, 0)], Cut(words, frames, frames)
    if frames > PIECE_FRAMES:
        for cut, following in pairwise([*possible, last]):
            if following.end_frame - cuts[-1].first_frame > PIECE_FRAMES:
                cuts.append(cut)
    return [
        Piece(
            range(left.first_frame, min(right.end_frame, frames)),
            range(max(0, left.word - _OVERLAP), min(words, right.word + _OVERLAP)),
            range(left.word, right.word),
        )
        for left, right in pairwise([*cuts, last])
    ]


def cuts_among_words(
    scores: Scores, words: Sequence[Reading], vocabulary: Mapping[str, int]
) -> Iterator[Cut]:
    """Where whole words are heard just as they are written."""
    tokens, frames = scores.decode()
    characters = {token: name if len(name) == 1 else "?" for name, token in vocabulary.items()}
    decoded = "".join(characters[token] for token in tokens.tolist())
    heard = list(re.finditer(f"[^{SEPARATOR}]+", decoded))
    written = [" ".join(word) for word in words]
    for run in LCSseq.editops(written, [word[0] for word in heard]).as_matching_blocks():
        for offset in range(_OVERLAP, run.size - _OVERLAP + 1):
            before, after = heard[run.b + offset - _OVERLAP], heard[run.b + offset + _OVERLAP - 1]
            yield Cut(run.a + offset, frames[before.start()], frames[after.end() - 1] + 1)


def cuts_among_letters(words: Sequence[str], heard: str, frames: Sequence[int]) -> Iterator[Cut]:
    """Where most letters of the words are heard, and few others. `frames` are those of `heard`."""
    starts = np.cumsum([0, *map(len, words)])
    blocks = Levenshtein.editops("".join(words), heard).as_matching_blocks()
    pairs = [(block.a + n, block.b + n) for block in blocks for n in range(block.size)]
    matches_before = np.searchsorted([written for written, _ in pairs], starts)
    for word in range(_OVERLAP, len(words) - _OVERLAP + 1):
        near = slice(word - _OVERLAP, word + _OVERLAP + 1)
        matched, letters = matches_before[near], np.ptp(starts[near])
        is_heard = np.ptp(matched) >= max(_TELLING_LETTERS, _TELLING_SHARE * letters)
        if is_heard and np.diff(matched).all():
            first, last = pairs[matched[0]][1], pairs[matched[-1] - 1][1]
            if last - first < _MOST_EXTRA * letters:
                yield Cut(
                    word, max(0, frames[first] - _MARGIN_FRAMES), frames[last] + _MARGIN_FRAMES
                )
