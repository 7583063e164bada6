"""About how much time and disk a network needs, from its shape and this machine's speed."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from corpora.errors import InputError
from corpora.records import Segment
from speechprobe.models.sources import ModelFiles, read_config
from speechprobe.study.passes import Pass

_EFFICIENCY = 0.8  # of the matrix rate, as measured for whole networks on a CPU
# To prepare a segment and launch its work, which is most of what a small model or a GPU costs.
_CLIP_OVERHEAD_SECONDS, _SENTENCE_OVERHEAD_SECONDS = 0.02, 0.0007
_SECONDS_PER_CHARACTER, _TOKENS_PER_CHARACTER = 0.068, 0.25
_FRAMES_PER_SECOND = 50
_CONVOLUTION_FLOPS = 5e9  # wav2vec2's front end, for each second of audio
_TIMED_PRODUCTS = 25


@dataclass(frozen=True)
class _Shape:
    width: int
    layers: int

    def flops(self, positions: float) -> float:
        return self.layers * positions * self.width * (24 * self.width + 4 * positions)


_ALIGNER = _Shape(768, 12)
_OPENAI_SHAPES = {
    "tiny": _Shape(384, 4),
    "base": _Shape(512, 6),
    "small": _Shape(768, 12),
    "medium": _Shape(1024, 24),
}
_LARGEST_WHISPER = _Shape(1280, 32)
_WIDTH_NAMES = ("hidden_size", "d_model", "n_embd", "n_embed")
_DEPTH_NAMES = ("encoder_layers", "num_hidden_layers", "n_layer", "num_layers", "n_layers")


def matrix_rate(device: str, dtype: str = "float32") -> float:
    """Operations a second in a matrix product of the size of Whisper-small's largest."""
    import torch

    states, weights = (
        torch.randn(rows, 768, device=device, dtype=getattr(torch, dtype))
        for rows in (1_500, 3_072)
    )
    seconds: list[float] = []
    # A CPU without half-precision hardware takes seconds for one product.
    while len(seconds) < _TIMED_PRODUCTS and sum(seconds) < 5:
        start = time.perf_counter()
        torch.nn.functional.linear(states, weights)[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return 2 * 1_500 * 768 * 3_072 / sorted(seconds)[len(seconds) // 2]


def alignment_seconds(segments: Collection[Segment], rate: float) -> float:
    flops = sum(_wav2vec2_flops(_ALIGNER, segment) for segment in segments)
    return flops / (_EFFICIENCY * rate) + _CLIP_OVERHEAD_SECONDS * len(segments)


def reading_seconds(own: Pass, segments: Collection[Segment], rate: float) -> float:
    is_text = own.network.recipe.family == "text"
    overhead = _SENTENCE_OVERHEAD_SECONDS if is_text else _CLIP_OVERHEAD_SECONDS
    flops = sum(_flops(own, segment) for segment in segments)
    return flops / (_EFFICIENCY * rate) + overhead * len(segments)


def vector_bytes(own: Pass, items: int) -> int:
    shape = _shape(own.network.files)
    return 4 * items * len(own.views) * shape.layers * shape.width


@cache
def _shape(files: ModelFiles | None) -> _Shape:
    assert files
    if files.family == "openai-whisper":
        name = files.name.rsplit("/", 1)[-1]
        return next((own for size, own in _OPENAI_SHAPES.items() if size in name), _LARGEST_WHISPER)
    config = read_config(files)
    config = config.get("text_config", config)
    widths, depths = (
        [config[name] for name in names if name in config] for names in (_WIDTH_NAMES, _DEPTH_NAMES)
    )
    if not widths or not depths:
        raise InputError(
            f"The config of {files.name} does not give its width and layers by any known name, so"
            " its cost cannot be foretold. Leave out --dry-run."
        )
    return _Shape(widths[0], depths[0])


def _seconds(segment: Segment) -> float:
    if segment.audio and segment.audio.end:
        return segment.audio.end - segment.audio.start
    return _SECONDS_PER_CHARACTER * len(segment.text)


def _wav2vec2_flops(shape: _Shape, segment: Segment) -> float:
    seconds = _seconds(segment)
    return shape.flops(_FRAMES_PER_SECOND * seconds) + _CONVOLUTION_FLOPS * seconds


def _flops(own: Pass, segment: Segment) -> float:
    shape, recipe = _shape(own.network.files), own.network.recipe
    text = shape.flops(_TOKENS_PER_CHARACTER * len(segment.text) / 2)  # on average, half is read
    if recipe.family == "text":
        return text
    if recipe.family == "wav2vec2":
        return _wav2vec2_flops(shape, segment)
    heard = min(_seconds(segment) + 0.6, 30) if recipe.window == "trim" else 30
    frames = _FRAMES_PER_SECOND * heard
    decodes = any(view.component == "decoder" for view in own.views)
    return shape.flops(frames) + decodes * (text + 4 * shape.layers * frames * shape.width**2)
