"""About how much time and disk a model needs, from its shape and this machine's speed."""

import time
from collections.abc import Collection, Sequence

from corpora.errors import InputError
from corpora.records import Segment
from speechprobe.models.catalogue import ModelSpec, model_class
from speechprobe.models.protocol import Shape, View

_EFFICIENCY = 0.8  # of the matrix rate, as measured for whole networks on a CPU
# To prepare a segment and launch its work, which is most of what a small model or a GPU costs.
_CLIP_OVERHEAD_SECONDS, _SENTENCE_OVERHEAD_SECONDS = 0.02, 0.0007
_SECONDS_PER_CHARACTER, _TOKENS_PER_CHARACTER = 0.068, 0.25
_TIMED_PRODUCTS = 25
_WIDTH_NAMES = ("hidden_size", "d_model", "n_embd", "n_embed")
_DEPTH_NAMES = ("encoder_layers", "num_hidden_layers", "n_layer", "num_layers", "n_layers")


def matrix_rate(device: str, dtype: str = "float32") -> float:
    """Operations a second in a matrix product of the size of Whisper-small's largest."""
    import torch

    from speechprobe.models.precision import product_type

    states, weights = (
        torch.randn(rows, 768, device=device, dtype=product_type(dtype)) for rows in (1_500, 3_072)
    )
    seconds: list[float] = []
    # A CPU without half-precision hardware takes seconds for one product.
    while len(seconds) < _TIMED_PRODUCTS and sum(seconds) < 5:
        start = time.perf_counter()
        torch.nn.functional.linear(states, weights)[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return 2 * 1_500 * 768 * 3_072 / sorted(seconds)[len(seconds) // 2]


def reading_seconds(
    model: ModelSpec, views: Sequence[View], segments: Collection[Segment], rate: float
) -> float:
    shape, flops = _shape(model), model_class(model.family).flops
    # On average, half of a text comes before the word that is read.
    total = sum(
        flops(
            shape,
            model.options,
            views,
            expected_seconds(s),
            _TOKENS_PER_CHARACTER * len(s.text) / 2,
        )
        for s in segments
    )
    overhead = _CLIP_OVERHEAD_SECONDS if model.family.hears else _SENTENCE_OVERHEAD_SECONDS
    return total / (_EFFICIENCY * rate) + overhead * len(segments)


def vector_bytes(model: ModelSpec, views: Sequence[View], units: int) -> int:
    shape = _shape(model)
    return 4 * units * len(views) * shape.layers * shape.width


def _shape(model: ModelSpec) -> Shape:
    assert model.source
    config = model.source.config()
    config = config.get("text_config", config)
    widths, depths = (
        [config[name] for name in names if name in config] for names in (_WIDTH_NAMES, _DEPTH_NAMES)
    )
    if not widths or not depths:
        raise InputError(
            f"The config of {model.name} does not give its width and layers by any known name, so"
            " its cost cannot be foretold. Leave out --dry-run."
        )
    return Shape(widths[0], depths[0])


def expected_seconds(segment: Segment) -> float:
    """How long a segment lasts, as far as is known without opening its audio."""
    if segment.audio and segment.audio.end:
        return segment.audio.end - segment.audio.start
    return _SECONDS_PER_CHARACTER * len(segment.text)
