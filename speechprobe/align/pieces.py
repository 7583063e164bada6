"""Cutting a long recording and its transcript into pieces that can be searched one by one.

Cuts fall where the model, decoding freely, hears several of the transcript's words in a row.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rapidfuzz.distance import LCSseq

from corpora.language.spelling import Reading
from speechprobe.align.scores import SEPARATOR, Scores

PIECE_FRAMES = 1_500
_OVERLAP = 2  # words on each side of a cut


@dataclass(frozen=True)
class Piece:
    """`words` are searched for in `frames`. Those not `kept` only steady the edges of the rest."""

    frames: range
    words: range
    kept: range


@dataclass(frozen=True)
class _Cut:
    word: int
    first_frame: int
    end_frame: int


def cut_pieces(
    scores: Scores, words: Sequence[Sequence[Reading]], vocabulary: Mapping[str, int]
) -> list[Piece]:
    """Each word is kept by one piece. A piece is long only where nothing in it could be cut."""
    frames = len(scores.letters)
    cuts, last = [_Cut(0, 0, 0)], _Cut(len(words), frames, frames)
    if frames > PIECE_FRAMES:
        for cut, following in pairwise([*_possible_cuts(scores, words, vocabulary), last]):
            if following.end_frame - cuts[-1].first_frame > PIECE_FRAMES:
                cuts.append(cut)
    return [
        Piece(
            range(left.first_frame, right.end_frame),
            range(max(0, left.word - _OVERLAP), min(len(words), right.word + _OVERLAP)),
            range(left.word, right.word),
        )
        for left, right in pairwise([*cuts, last])
    ]


def _possible_cuts(
    scores: Scores, words: Sequence[Sequence[Reading]], vocabulary: Mapping[str, int]
) -> Iterator[_Cut]:
    tokens, frames = scores.decode()
    characters = {token: name if len(name) == 1 else "?" for name, token in vocabulary.items()}
    decoded = "".join(characters[token] for token in tokens.tolist())
    heard = list(re.finditer(f"[^{SEPARATOR}]+", decoded))
    written = [" ".join(readings[0]) for readings in words]
    for run in LCSseq.editops(written, [word[0] for word in heard]).as_matching_blocks():
        for offset in range(_OVERLAP, run.size - _OVERLAP + 1):
            before, after = heard[run.b + offset - _OVERLAP], heard[run.b + offset + _OVERLAP - 1]
            yield _Cut(run.a + offset, frames[before.start()], frames[after.end() - 1] + 1)
