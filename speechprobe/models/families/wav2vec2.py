"""wav2vec2, HuBERT, WavLM and data2vec-audio: convolutions over the waveform, then blocks."""

import math
from collections.abc import Sequence

import torch

from speechprobe.models.frame_encoder import FrameEncoder
from speechprobe.models.frames import FRAMES_PER_SECOND
from speechprobe.models.protocol import Config, Family, Options, Shape, View

_TYPES = ("wav2vec2", "hubert", "wavlm", "data2vec-audio")
_CONVOLUTION_FLOPS = 5e9  # for each second of audio


class Wav2Vec2(FrameEncoder):
    family = Family("wav2vec2", ("encoder",), hears=True)

    @classmethod
    def recognises(cls, config: Config) -> bool:
        return config.get("model_type") in _TYPES

    @classmethod
    def flops(
        cls, shape: Shape, options: Options, views: Sequence[View], seconds: float, tokens: float
    ) -> float:
        return shape.flops(FRAMES_PER_SECOND * seconds) + _CONVOLUTION_FLOPS * seconds

    @property
    def hop(self) -> int:
        return int(math.prod(self.network.config.conv_stride))

    def count_frames(self, features: dict[str, torch.Tensor]) -> int:
        config, frames = self.network.config, features["input_values"].shape[1]
        for kernel, stride in zip(config.conv_kernel, config.conv_stride, strict=True):
            frames = (frames - kernel) // stride + 1
        return frames


MODEL = Wav2Vec2
