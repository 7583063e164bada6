"""wav2vec2-BERT: stacked filter-bank frames, then conformer blocks."""

from collections.abc import Sequence

from speechprobe.models.batching.padding import FILTER_BANK_TYPE
from speechprobe.models.frame_encoder import FrameEncoder
from speechprobe.models.frames import FRAMES_PER_SECOND
from speechprobe.models.protocol import Config, Family, Options, Shape, View

_FILTER_BANK_HOP = 160


class Wav2Vec2Bert(FrameEncoder):
    family = Family("wav2vec2-BERT", ("encoder",), hears=True)

    @classmethod
    def recognises(cls, config: Config) -> bool:
        return config.get("model_type") == FILTER_BANK_TYPE

    @classmethod
    def flops(
        cls, shape: Shape, options: Options, views: Sequence[View], seconds: float, tokens: float
    ) -> float:
        return 2 * shape.flops(
            FRAMES_PER_SECOND * seconds
        )  # a conformer block has twice the weights

    @property
    def hop(self) -> int:
        return int(_FILTER_BANK_HOP * self.extractor.stride)


MODEL = Wav2Vec2Bert
