"""Whether a hypothesis has a unit in its place."""

import re
import zlib
from collections.abc import Sequence
from itertools import pairwise

from rapidfuzz.distance import Indel

from corpora.language.sounds.spelling import readings
from corpora.language.words import Span, fold, word_spans

_LOOPING_COMPRESSION = 2.4  # Whisper's own sign of a loop
_LOOPING_LENGTH = 1.5  # times the transcript's, which may itself repeat a word


def status_of(hypothesis: str, has_ended: bool, transcript: str) -> str:
    """Whether a hypothesis is `ok`, `empty` or `looping`."""
    written = hypothesis.encode()
    repeats = len(written) > _LOOPING_COMPRESSION * len(zlib.compress(written))
    if not has_ended or (repeats and len(hypothesis) > _LOOPING_LENGTH * len(transcript)):
        return "looping"
    return "ok" if word_spans(hypothesis) else "empty"


def was_heard(transcript: str, unit: Span, hypothesis: str, language: str) -> bool:
    """Whether the unit's words are all in the longest sequence of words that the two share.

    Case, punctuation and the joining of two words do not count, nor how a number is written.

    >>> was_heard("Pick it up and give up.", (8, 10), "pick it and give up", "en")
    False
    """
    spans, heard_spans = word_spans(transcript), word_spans(hypothesis)
    true, heard = [transcript[a:b] for a, b in spans], [hypothesis[a:b] for a, b in heard_spans]
    said = _as_said(true, heard, language)
    owners = [span for span, parts in zip(spans, said, strict=True) for _ in parts]
    wanted = [n for n, (first, last) in enumerate(owners) if first < unit[1] and unit[0] < last]
    sequences = (
        [part for word in side for part in word] for side in (said, _as_said(heard, true, language))
    )
    return bool(wanted) and any(
        block.a <= wanted[0] and wanted[-1] < block.a + block.size
        for block in Indel.opcodes(*sequences).as_matching_blocks()
    )


def _as_said(words: Sequence[str], others: Sequence[str], language: str) -> list[tuple[str, ...]]:
    """Each word's plainest reading, unless the other text has another.

    That may be `mister` for `Mr`, or `make up` for `makeup`.
    """

    def ways(word: str) -> list[tuple[str, ...]]:
        return readings(fold(word), language) or [tuple(re.split("[‐‑-]", fold(word)))]

    parts = [part for word in others for part in ways(word)[0]]
    other_text = "".join(f" {part} " for part in parts)
    pairs = {"".join(pair): pair for pair in pairwise(parts)}

    def as_in_other(word: str) -> tuple[str, ...]:
        plain = ways(word)
        known = [*plain, *filter(None, [pairs.get("".join(plain[0]))])]
        return max(known, key=lambda way: "".join(f" {part} " for part in way) in other_text)

    return [*map(as_in_other, words)]
