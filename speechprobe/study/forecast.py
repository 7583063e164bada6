"""`--dry-run`: what a study would give and cost, from its transcripts alone."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from corpora.items import Item, choose_items, phrases_of, tally
from corpora.records import Segment
from speechprobe.backend.report.findings import MIN_POSITIVES_FOR_VERDICT
from speechprobe.study.folder import choose_folder
from speechprobe.study.hub import ModelFiles, read_config
from speechprobe.study.machine.loading import resolve_device
from speechprobe.study.passes import Pass, plan_passes
from speechprobe.study.run import Run
from speechprobe.study.selecting import select_items, shortfall
from speechprobe.study.steps import announce

_EFFICIENCY = 0.75  # of the matrix rate, as measured for whole networks on a CPU
_OVERHEAD_SECONDS = 0.02  # to decode a segment and launch its work, which is all that a GPU costs
_SECONDS_PER_CHARACTER, _TOKENS_PER_CHARACTER = 0.068, 0.25
_FRAMES_PER_SECOND = 50
_CONVOLUTION_FLOPS = 5e9  # wav2vec2's front end, for each second of audio
_OPENAI_SIZES = {"tiny": (384, 4), "base": (512, 6), "small": (768, 12), "medium": (1024, 24)}
_LARGEST_WHISPER = (1280, 32)


@dataclass(frozen=True)
class _Shape:
    width: int
    layers: int

    def flops(self, positions: float) -> float:
        return self.layers * positions * self.width * (24 * self.width + 4 * positions)


def forecast(given: Mapping[str, Any]) -> Iterator[str]:
    """The tags are kept in the run folder, so the real run does not make them again."""
    folder = choose_folder(given)
    with folder.locked():
        run = announce(Run(folder, folder.settle(given)))
        passes = [own for own in plan_passes(run) if own.network.files]
        selection = select_items(run)
    items = choose_items(selection.quotas, {})
    sizes = tally(items)
    positives, segments = sizes["train", "standalone"], {item.segment for item in items}
    yield (
        f"The corpus gives {positives:,} training and {sizes['validation', 'standalone']:,}"
        f" validation positives, and {sizes['test', 'phrase']:,} test items in"
        f" {len(phrases_of(items)):,} phrases."
    )
    if problem := shortfall(run, items):
        yield f"That is not enough. {problem}"
    elif positives < MIN_POSITIVES_FOR_VERDICT:
        yield (
            f"That is enough for estimates, but a verdict needs {MIN_POSITIVES_FOR_VERDICT}"
            " training positives."
        )
    else:
        yield "That is enough for a verdict."

    device = resolve_device(run.settings.device)
    costs = {own.label: sum(_flops(own, segment) for segment in segments) for own in passes}
    if run.corpus.is_speech and run.imported_times is None:
        costs = {
            "alignment": sum(_wav2vec2_flops(_Shape(768, 12), segment) for segment in segments),
            **costs,
        }
    rate = _EFFICIENCY * matrix_rate(device, run.settings.dtype)
    overhead = _OVERHEAD_SECONDS * len(segments) if run.corpus.is_speech else 0
    minutes = {name: (flops / rate + overhead) / 60 for name, flops in costs.items()}
    parts = ", ".join(f"{name} {_duration(value)}" for name, value in minutes.items())
    yield (
        f"Time on {device}, from nothing: about {_duration(sum(minutes.values()))} ({parts}), plus"
        " the statistics."
    )
    yield (
        f"Disk: about {sum(_bytes(own, items) for own in passes) / 1e9:.2f} GB of vectors, besides"
        " the models."
    )


def matrix_rate(device: str, dtype: str = "float32") -> float:
    """Operations a second in a matrix product of the size of Whisper-small's largest."""
    import torch

    states, weights = (
        torch.randn(rows, 768, device=device, dtype=getattr(torch, dtype))
        for rows in (1_500, 3_072)
    )
    seconds = []
    for _ in range(12):
        start = time.perf_counter()
        torch.nn.functional.linear(states, weights)[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return 2 * 1_500 * 768 * 3_072 / sorted(seconds)[len(seconds) // 2]


@cache
def _shape(files: ModelFiles | None) -> _Shape:
    assert files
    if files.family == "openai-whisper":
        name = files.name.rsplit("/", 1)[-1]
        return _Shape(
            *next((size for key, size in _OPENAI_SIZES.items() if key in name), _LARGEST_WHISPER)
        )
    config = read_config(files)
    config = config.get("text_config", config)
    width = next(
        config[name] for name in ("hidden_size", "d_model", "n_embd", "n_embed") if name in config
    )
    layers = next(
        config[n]
        for n in ("encoder_layers", "num_hidden_layers", "n_layer", "num_layers", "n_layers")
        if n in config
    )
    return _Shape(width, layers)


def _seconds(segment: Segment) -> float:
    audio = segment.audio
    return (
        audio.end - audio.start
        if audio and audio.end
        else _SECONDS_PER_CHARACTER * len(segment.text)
    )


def _wav2vec2_flops(shape: _Shape, segment: Segment) -> float:
    return shape.flops(_FRAMES_PER_SECOND * _seconds(segment)) + _CONVOLUTION_FLOPS * _seconds(
        segment
    )


def _flops(own: Pass, segment: Segment) -> float:
    shape, recipe = _shape(own.network.files), own.network.recipe
    text = shape.flops(_TOKENS_PER_CHARACTER * len(segment.text) / 2)  # on average, half is read
    if recipe.family == "text":
        return text
    if recipe.family == "wav2vec2":
        return _wav2vec2_flops(shape, segment)
    frames = _FRAMES_PER_SECOND * (
        min(_seconds(segment) + 0.6, 30) if recipe.window == "trim" else 30
    )
    decodes = any(view.component == "decoder" for view in own.views)
    return shape.flops(frames) + decodes * (text + 4 * shape.layers * frames * shape.width**2)


def _bytes(own: Pass, items: list[Item]) -> int:
    shape = _shape(own.network.files)
    return 4 * len(items) * len(own.views) * shape.layers * shape.width


def _duration(minutes: float) -> str:
    return f"{minutes / 60:,.1f} h" if minutes > 90 else f"{max(minutes, 0.1):.1f} min"
