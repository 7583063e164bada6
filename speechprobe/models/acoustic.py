"""The acoustic control: a word's log-mel frames, with no network."""

from collections.abc import Iterator, Sequence

import numpy as np
from transformers.audio_utils import mel_filter_bank

from corpora.io.clock import SAMPLE_RATE, to_samples
from corpora.io.spectra import decibels, power_spectra
from corpora.passages import Passage, Reading, Size, View

MEL_BINS = 40
PARTS = 3  # a vowel, a closure and a release are lost in one mean
_WINDOW, _HOP = 400, 160


class LogMelReader:
    """One layer: the mean log-mel frame of each third of the word, less the word's level."""

    batch_size = 1
    size = Size(parameters=0, layers=1)

    def __init__(self) -> None:
        self._filters = mel_filter_bank(
            _WINDOW // 2 + 1, MEL_BINS, 0, SAMPLE_RATE / 2, SAMPLE_RATE, "slaney", "slaney"
        )

    def read(self, passages: Sequence[Passage], views: Sequence[View]) -> Iterator[Reading]:
        for passage in passages:
            for target in passage.targets:
                word = passage.audio[to_samples(target.start) : to_samples(target.end)]
                word = np.pad(word, (0, max(0, _WINDOW + (PARTS - 1) * _HOP - len(word))))
                mel = decibels(power_spectra(word, _WINDOW, _HOP, _WINDOW) @ self._filters, span=80)
                thirds = [part.mean(axis=0) for part in np.array_split(mel - mel.mean(), PARTS)]
                yield Reading(views[0], target.id, np.concatenate(thirds)[None].astype(np.float32))
