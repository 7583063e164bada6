"""The default aligner."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corpora.alignment import WORDS, Alignment, Timed
from corpora.errors import UnusableError
from corpora.io.clock import SAMPLE_RATE
from speechprobe.align.boundaries import describe_edges, load_network, place_boundaries
from speechprobe.align.ctc import CtcSearch

MIN_MATCH_SCORE = 0.4


class CtcAligner:
    """wav2vec2 finds each word's letters, and a small fitted network finds its edges."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self._ctc = CtcSearch(folder, device)
        self._network = load_network()

    def align(self, text: str, samples: NDArray[np.float32]) -> Alignment:
        path = self._ctc.search(text, samples)
        if path.score < MIN_MATCH_SCORE:
            raise UnusableError("transcript does not match the audio", f"score {path.score:.2f}")
        edges = describe_edges(path, samples)
        times = place_boundaries(self._network, edges, len(samples) / SAMPLE_RATE)
        words = [
            Timed(*word.span, float(start), float(end), round(word.score, 3))
            for word, (start, end) in zip(path.words, times, strict=True)
        ]
        return Alignment(len(samples) / SAMPLE_RATE, {WORDS: words})
