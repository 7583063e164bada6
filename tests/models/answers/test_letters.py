from collections import defaultdict
from itertools import groupby, product

import numpy as np
import pytest
from scipy.special import log_softmax

from speechprobe.models.answers.letters import next_letters

BLANK, SEPARATOR, SYMBOLS = 0, 1, "_ ab"


def every_transcript(frames):
    """The probability of each text, from every path through the frames."""
    found = defaultdict(float)
    for path in product(range(len(SYMBOLS)), repeat=len(frames)):
        letters = "".join(SYMBOLS[token] for token, _ in groupby(path) if token != BLANK)
        text = "".join(f"{word} " for word in letters.split())
        found[text] += np.exp(frames[range(len(frames)), path].sum())
    return found


@pytest.mark.parametrize("text", ["a ", "ab a ", "aa b ", "b b "])
def test_the_next_letter_is_a_sum_over_every_alignment(text):
    frames = log_softmax(np.random.default_rng(len(text)).normal(0, 2, (6, 4)), axis=1)
    transcripts, letters = every_transcript(frames), [SYMBOLS.index(letter) for letter in text]

    def begins(prefix):
        return sum(p for whole, p in transcripts.items() if whole.startswith(prefix))

    [found] = next_letters(frames[None], letters, range(len(text)), BLANK, SEPARATOR)
    for position in range(len(text)):
        before = text[:position]
        for letter in ("a", "b", text[position]):
            expected = begins(before + letter) / begins(before)
            assert np.exp(found[position, SYMBOLS.index(letter)]) == pytest.approx(expected)
