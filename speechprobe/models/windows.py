"""Cutting a passage into the stretches of audio that a speech model hears at once."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corpora.io.clock import SAMPLE_RATE
from corpora.passages import Passage, Target
from speechprobe.models.frames import WINDOW_SAMPLES, window_start, word_frames


@dataclass(frozen=True)
class Window:
    passage: Passage
    offset: int
    targets: list[Target]

    @property
    def samples(self) -> NDArray[np.float32]:
        return self.passage.audio[self.offset : self.offset + WINDOW_SAMPLES]

    def frames(self, target: Target, variant: str, hop: int, available: int) -> range:
        return word_frames(target, hop, available, variant, self.offset)

    def text_before(self, target: Target) -> int:
        """Where the transcript of this window begins."""
        if not self.offset:
            return 0
        heard = (w.char_start for w in self.passage.words if w.start >= self.offset / SAMPLE_RATE)
        return min(next(heard, target.char_start), target.char_start)


def split_into_windows(passage: Passage, hop: int) -> list[Window]:
    """One window for a passage of 30 s or less, however many words are read in it."""
    by_offset = defaultdict(list)
    for target in passage.targets:
        by_offset[window_start(target, len(passage.audio), hop)].append(target)
    return [Window(passage, offset, targets) for offset, targets in by_offset.items()]
