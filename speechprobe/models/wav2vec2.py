"""The wav2vec2, HuBERT and WavLM families, at a word's frames."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from transformers import Wav2Vec2FeatureExtractor

from corpora.errors import InputError
from corpora.io.clock import SAMPLE_RATE
from corpora.passages import Passage, Reading, Size, View
from speechprobe.models.hooks import pooling
from speechprobe.models.weights import load_weights
from speechprobe.models.windows import Window, split_into_windows


class Wav2Vec2Reader:
    """Takes one clip at a time, because padding changes these models' output even with a mask."""

    batch_size = 1

    def __init__(
        self,
        folder: Path,
        device: str = "cpu",
        dtype: str = "float32",
        untrained_seed: int | None = None,
    ) -> None:
        self._features = Wav2Vec2FeatureExtractor.from_pretrained(folder)
        if self._features.sampling_rate != SAMPLE_RATE:
            raise InputError(
                f"The model at {folder} does not take {SAMPLE_RATE} Hz audio. Choose another."
            )
        self._model = load_weights(folder, device, dtype, untrained_seed)
        self._hop = math.prod(self._model.config.conv_stride)

    @property
    def size(self) -> Size:
        return Size(self._model.num_parameters(), len(self._model.encoder.layers))

    def read(self, passages: Sequence[Passage], views: Sequence[View]) -> Iterator[Reading]:
        for passage in passages:
            for window in split_into_windows(passage, self._hop):
                yield from self._read_window(window, views)

    @torch.inference_mode()
    def _read_window(self, window: Window, views: Sequence[View]) -> list[Reading]:
        model, frames = self._model, len(window.samples)
        for kernel, stride in zip(model.config.conv_kernel, model.config.conv_stride, strict=True):
            frames = (frames - kernel) // stride + 1
        wanted = [(view, target) for view in views for target in window.targets]
        places = [
            (0, window.frames(target, view.variant, self._hop, frames)) for view, target in wanted
        ]
        wave = self._features(window.samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        with pooling(model.encoder, list(model.encoder.layers), places) as pool:
            model(wave["input_values"].to(model.device, model.dtype))
        return [
            Reading(v, t.id, vectors)
            for (v, t), vectors in zip(wanted, pool.vectors(), strict=True)
        ]
