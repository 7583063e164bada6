"""The shared part of families that are one stack of blocks over a clip's frames."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoFeatureExtractor

from corpora.errors import InputError, first_line
from corpora.io.clock import SAMPLE_RATE
from speechprobe.models.frames import split_into_windows
from speechprobe.models.hooks import pooling
from speechprobe.models.protocol import Hardware, Model, Options, Passage, Reading, Size, View
from speechprobe.models.weights import load_weights


@dataclass(frozen=True)
class Clip:
    features: dict[str, torch.Tensor]
    frames: dict[tuple[View, str], range]  # by view and target


class FrameEncoder(Model[Clip]):
    """Takes one clip at a time, because padding changes these models' output even with a mask."""

    def __init__(self, path: Path, options: Options, hardware: Hardware) -> None:
        try:
            self.extractor: Any = AutoFeatureExtractor.from_pretrained(path)
        except (OSError, ValueError) as error:
            raise InputError(
                f"The model at {path} has no feature extractor ({first_line(error)}). Save one"
                " beside it."
            ) from error
        if self.extractor.sampling_rate != SAMPLE_RATE:
            raise InputError(
                f"The model at {path} does not take {SAMPLE_RATE} Hz audio. Choose another."
            )
        self.network = load_weights(path, hardware.device, options)

    @property
    @abstractmethod
    def hop(self) -> int:
        """The samples from one frame to the next."""

    @abstractmethod
    def count_frames(self, features: dict[str, torch.Tensor]) -> int: ...

    @property
    def size(self) -> Size:
        return Size(self.network.num_parameters(), len(self.network.encoder.layers))

    def prepare(self, passage: Passage, views: Sequence[View]) -> Iterator[Clip]:
        for window in split_into_windows(passage, self.hop):
            features = dict(
                self.extractor(window.samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
            )
            yield Clip(features, window.frames(views, self.hop, self.count_frames(features)))

    @torch.inference_mode()
    def forward(self, batch: Sequence[Clip]) -> list[Reading]:
        [clip], network = batch, self.network
        inputs = {
            name: values.to(network.device, network.dtype if values.is_floating_point() else None)
            for name, values in clip.features.items()
        }
        places = [(0, frames) for frames in clip.frames.values()]
        with pooling(network.encoder, list(network.encoder.layers), places) as pool:
            network(**inputs)
        return pool.readings(clip.frames)
