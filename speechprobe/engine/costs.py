"""About how much time and disk a model needs, from its shape and this machine's speed."""

import time
from collections.abc import Sequence
from functools import cache, partial

from corpora.errors import InputError
from corpora.parallel import core_count
from corpora.records import Segment
from speechprobe.engine.fidelity import CHECKED_CLIPS
from speechprobe.engine.timing.aligners import WHISPERX, AlignerSpec
from speechprobe.models.catalogue import ModelSpec, model_class
from speechprobe.models.frames import WAVEFORM_FLOPS
from speechprobe.models.protocol import Options, Shape, View
from speechprobe.models.sources import Source

# These were measured on a CPU. Norms, activations and softmax add to a speech model's products the
# time of as many again in float32 at this width, and less by the square in a wider one.
_NARROW_WIDTH = 400
_EFFICIENCY = 0.8  # of the matrix rate, in a network as transformers runs it
_CLIP_SECONDS, _SENTENCE_SECONDS = 0.015, 0.0007  # all that is done outside the network
_LOADING_SECONDS = 2
_SECONDS_PER_CHARACTER, _TOKENS_PER_CHARACTER = 0.068, 0.25
_TIMED_PRODUCTS = 25
_WIDTH_NAMES = ("hidden_size", "d_model", "n_embd", "n_embed")
_DEPTH_NAMES = ("encoder_layers", "num_hidden_layers", "n_layer", "num_layers", "n_layers")


def matrix_rate(device: str, dtype: str = "float32", as_in_speech: bool = False) -> float:
    """Operations a second in a matrix product of the size of Whisper-small's largest.

    On a CPU, our speech models use another kernel than torch's usual one.
    """
    import torch

    from speechprobe.models.precision import linear, product_type

    multiply = linear if as_in_speech else torch.nn.functional.linear
    states, weights = (
        torch.randn(rows, 768, device=device, dtype=product_type(dtype)) for rows in (1_500, 3_072)
    )
    seconds: list[float] = []
    # A CPU without half-precision hardware takes seconds for one product.
    while len(seconds) < _TIMED_PRODUCTS and sum(seconds) < 5:
        start = time.perf_counter()
        multiply(states, weights)[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return 2 * 1_500 * 768 * 3_072 / sorted(seconds)[len(seconds) // 2]


class Timer:
    """Foretells the seconds that models take on a device, whose speed it measures."""

    def __init__(self, device: str) -> None:
        self._is_cpu, self._rate = device == "cpu", cache(partial(matrix_rate, device))

    def aligning(self, aligner: AlignerSpec, segments: Sequence[Segment]) -> float:
        from speechprobe.models.families.wav2vec2 import Wav2Vec2

        shape, seconds = _shape(aligner.source), [*map(expected_seconds, segments)]
        flops = sum(Wav2Vec2.flops(shape, Options(), [], length, 0) for length in seconds)
        if aligner.name == WHISPERX:  # it runs the network as transformers has it
            return _LOADING_SECONDS + flops / (_EFFICIENCY * self._rate("float32", False))
        return self._hearing(flops, shape, aligner.dtype, seconds, takes_waves=True)

    def reading(
        self, model: ModelSpec, views: Sequence[View], segments: Sequence[Segment]
    ) -> float:
        shape, options, count = _shape(model.source), model.options, model_class(model.family).flops
        seconds = [*map(expected_seconds, segments)]
        # On average, half of a text comes before the word that is read.
        tokens = (_TOKENS_PER_CHARACTER * len(segment.text) / 2 for segment in segments)
        flops = sum(map(partial(count, shape, options, views), seconds, tokens))
        if not model.family.hears:
            network = flops / (_EFFICIENCY * self._rate(options.dtype, False))
            return _LOADING_SECONDS + network + _SENTENCE_SECONDS * len(segments)
        assert model.source
        takes_waves = "conv_dim" in model.source.config()
        total = self._hearing(flops, shape, options.dtype, seconds, takes_waves)
        if options.window == "fast":  # it measures its padding once, and checks itself
            from speechprobe.models.whisper.padding import CLIPS

            exact = model.with_options(window="pad")
            total += self.reading(exact, views, segments[: CLIPS + CHECKED_CLIPS])
        return total

    def _hearing(
        self, flops: float, shape: Shape, dtype: str, seconds: Sequence[float], takes_waves: bool
    ) -> float:
        others = flops * min(_NARROW_WIDTH / shape.width, 1) ** 2
        others += takes_waves * WAVEFORM_FLOPS * sum(seconds)
        network = flops / self._rate(dtype, True)
        network += others / self._rate("float32" if self._is_cpu else dtype, True)
        outside = _CLIP_SECONDS * len(seconds) / core_count()
        return _LOADING_SECONDS + (network + outside if self._is_cpu else max(network, outside))


def vector_bytes(model: ModelSpec, views: Sequence[View], units: int) -> int:
    shape = _shape(model.source)
    return 4 * units * len(views) * shape.layers * shape.width


def _shape(source: Source | None) -> Shape:
    assert source
    config = source.config()
    config = config.get("text_config", config)
    widths, depths = (
        [config[name] for name in names if name in config] for names in (_WIDTH_NAMES, _DEPTH_NAMES)
    )
    if not widths or not depths:
        raise InputError(
            f"The config of {source.name} does not give its width and layers by any known name, so"
            " its cost cannot be foretold. Leave out --dry-run."
        )
    return Shape(widths[0], depths[0])


def expected_seconds(segment: Segment) -> float:
    """How long a segment lasts, as far as is known without opening its audio."""
    if segment.audio and segment.audio.end:
        return segment.audio.end - segment.audio.start
    return _SECONDS_PER_CHARACTER * len(segment.text)
