"""Where in a recording each sentence of an untimed transcript is said."""

from collections.abc import Sequence
from itertools import islice
from math import ceil, floor

import numpy as np

from corpora.alignment import Alignment
from corpora.errors import UnusableError
from speechprobe.align.scores import Scores
from speechprobe.align.search import MISMATCH, TELLING_WORDS, Method, Word, search, to_alignment

# A sentence's start in the recording and its alignment from there, or why it has none.
Located = tuple[float, Alignment] | UnusableError

_MARGIN = 0.2
_STRAY = 2.0  # a doubtful word this near the trusted ones is taken into their stretch of audio


def locate_sentences(scores: Scores, texts: Sequence[str], method: Method) -> list[Located]:
    """A sentence's audio holds its words and a margin, which stops at its neighbours' words."""
    sentences = [method.read_words(text) for text in texts]
    words = iter(search(scores, [word for words in sentences for word in words], method))
    found = [list(islice(words, len(sentence))) for sentence in sentences]
    extents = {index: extent for index, words in enumerate(found) if (extent := _extent(words))}
    bounds = [(0.0, 0.0), *extents.values(), (scores.seconds, scores.seconds)]
    located: list[Located] = [UnusableError(MISMATCH, "no word was found")] * len(found)
    for place, (index, (first, last)) in enumerate(extents.items(), 1):
        start = floor(1000 * max(first - _MARGIN, bounds[place - 1][1])) / 1000
        end = min(ceil(1000 * min(last + _MARGIN, bounds[place + 1][0])) / 1000, scores.seconds)
        try:
            located[index] = start, to_alignment(found[index], scores, method, (start, end))
        except UnusableError as error:
            located[index] = error

    telling = [located[i] for i, words in enumerate(found) if len(words) >= TELLING_WORDS]
    if telling and all(isinstance(outcome, UnusableError) for outcome in telling):
        return [UnusableError(MISMATCH, "no sentence was found")] * len(found)
    return located


def _extent(words: Sequence[Word]) -> tuple[float, float] | None:
    placed = [(word.bounds, word.is_trusted) for word in words if word.bounds]
    if not (trusted := [times for times, is_trusted in placed if is_trusted]):
        return None
    times = np.array([times for times, _ in placed])
    near = times[(times[:, 1] > trusted[0][0] - _STRAY) & (times[:, 0] < trusted[-1][1] + _STRAY)]
    return float(near[0, 0]), float(near[-1, 1])
