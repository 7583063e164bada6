"""The shared part of families that are one stack of blocks over a clip's frames."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from speechprobe.models.batching.padding import (
    Batcher,
    Features,
    batches_by_length,
    default_batch_size,
    extract_features,
    load_extractor,
)
from speechprobe.models.frames import split_into_windows
from speechprobe.models.hooks import pooling
from speechprobe.models.protocol import Hardware, Model, Options, Passage, Reading, Size, View
from speechprobe.models.weights import load_weights


@dataclass(frozen=True)
class Clip:
    features: Features
    sample_count: int
    frames: dict[tuple[View, str], range]  # by view and target


class FrameEncoder(Model[Clip]):
    def __init__(self, path: Path, options: Options, hardware: Hardware) -> None:
        self.extractor = load_extractor(path)
        self.network = network = load_weights(path, hardware.device, options)
        self._size = Size(network.num_parameters(), len(network.encoder.layers))
        self.batcher = Batcher(network, options.dtype)
        self.batch_size = hardware.batch_size or default_batch_size(hardware.device)

    @property
    @abstractmethod
    def hop(self) -> int:
        """The samples from one frame to the next."""

    @property
    def size(self) -> Size:
        return self._size

    def prepare(self, passage: Passage, views: Sequence[View]) -> Iterator[Clip]:
        for window in split_into_windows(passage, self.hop):
            features = extract_features(self.extractor, window.samples)
            frames = window.frames(views, self.hop, self.batcher.count_frames(features))
            yield Clip(features, len(window.samples), frames)

    def batches(self, inputs: Sequence[Clip]) -> Iterator[Sequence[Clip]]:
        return batches_by_length(inputs, lambda clip: clip.sample_count, self.batch_size)

    @torch.inference_mode()
    def forward(self, batch: Sequence[Clip]) -> list[Reading]:
        encoder = self.network.encoder
        places = [(row, span) for row, clip in enumerate(batch) for span in clip.frames.values()]
        with pooling(encoder, list(encoder.layers), places) as pool:
            self.batcher([clip.features for clip in batch])
        return pool.readings(read for clip in batch for read in clip.frames)
