"""wav2vec2, HuBERT, WavLM and data2vec-audio: convolutions over the waveform, then blocks."""

from collections.abc import Sequence

from speechprobe.models.batching.padding import WAVEFORM_TYPES
from speechprobe.models.frame_encoder import FrameEncoder
from speechprobe.models.frames import FRAMES_PER_SECOND, WAVEFORM_FLOPS
from speechprobe.models.protocol import Config, Family, Options, Shape, View


class Wav2Vec2(FrameEncoder):
    family = Family("wav2vec2", ("encoder",), hears=True)

    @classmethod
    def recognises(cls, config: Config) -> bool:
        return config.get("model_type") in WAVEFORM_TYPES

    @classmethod
    def flops(
        cls, shape: Shape, options: Options, views: Sequence[View], seconds: float, tokens: float
    ) -> float:
        return shape.flops(FRAMES_PER_SECOND * seconds) + WAVEFORM_FLOPS * seconds

    @property
    def hop(self) -> int:
        return int(self.network.feature_extractor.hop)


MODEL = Wav2Vec2
