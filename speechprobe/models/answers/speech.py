"""What the speech families share: windows of audio, and noise in them."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from corpora.errors import UnusableError
from corpora.records import Drop
from speechprobe.models.answers import occlusion
from speechprobe.models.answers.protocol import Answerer, Query, Scene, Site
from speechprobe.models.frames import Window, split_into_windows
from speechprobe.models.protocol import Passage, Target


class SpeechAnswerer(Answerer):
    hop: int  # the samples from one frame to the next

    @abstractmethod
    def features(self, clips: Sequence[NDArray[np.float32]]) -> torch.Tensor:
        """The network's input, with a row for each clip that owes nothing to the others."""

    @abstractmethod
    def count_frames(self, window: Window) -> int: ...

    @abstractmethod
    def opening(self, window: Window) -> list[int]:
        """The tokens that come before the text."""

    @abstractmethod
    def tokens_through(self, window: Window, target: Target) -> tuple[list[int], int]:
        """The window's tokens up to a word's end, and how many of the last are the word's.

        Raises UnusableError if the word has none of its own.
        """

    def scenes(self, passage: Passage, queries: Sequence[Query]) -> Iterator[Scene | Drop]:
        units = tuple(dict.fromkeys(query.unit for query in queries))
        for window in split_into_windows(replace(passage, targets=units), self.hop):
            asked, opening = [q for q in queries if q.unit in window.targets], self.opening(window)
            earlier = [q.edited for q in asked if q.edited.char_end <= q.unit.char_start]
            tokens, spans, faults = opening, {}, {}
            for target in dict.fromkeys([*window.targets, *earlier]):
                try:
                    occlusion.samples_of(window, target)
                    through, count = self.tokens_through(window, target)
                except UnusableError as error:
                    faults[target] = error
                    continue
                tokens, stop = max(tokens, opening + through, key=len), len(opening + through)
                spans[target.char_start, target.char_end] = range(stop - count, stop)
            yield from (Drop.because(q.key, faults[q.unit]) for q in asked if q.unit in faults)
            if answered := [query for query in asked if query.unit not in faults]:
                yield Scene(answered, tokens, spans, len(opening), window)

    def inputs(self, scene: Scene) -> torch.Tensor:
        return self.features([scene.heard.samples])

    def occluded(self, scene: Scene, query: Query) -> torch.Tensor:
        return self.features(occlusion.occluded_samples(scene.heard, query))

    def positions(self, scene: Scene, query: Query, component: str) -> range:
        if component == "decoder":
            return occlusion.token_positions(scene, query)
        frames = self.count_frames(scene.heard)
        return occlusion.frames_of(scene.heard, query.edited, self.hop, frames)

    def site(self, scene: Scene, query: Query, component: str) -> Site:
        if component == "decoder":
            return occlusion.token_site(scene, query)
        return occlusion.frame_site(scene.heard, query, self.hop, self.count_frames(scene.heard))
