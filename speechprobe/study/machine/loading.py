"""Loading models where the work runs. A process holds one at a time, and loads it once."""

import gc
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from corpora.alignment import Timed
from corpora.errors import InputError
from corpora.passages import Passage, Reader, Reading, View
from speechprobe.models.sources import Family
from speechprobe.study.settings import Settings

_MEMORY_ADVICE = "Use --dtype float16, --device-map auto, --device cpu or a smaller --model."


class Aligner(Protocol):
    def align(self, text: str, samples: NDArray[np.float32]) -> list[Timed]: ...


@dataclass(frozen=True)
class Hardware:
    """Where and how a model runs. None of it changes a vector beyond rounding."""

    device: str = "auto"
    device_map: str | None = None
    batch_size: int | None = None
    trust_remote_code: bool = False

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(
            settings.device, settings.device_map, settings.batch_size, settings.trust_remote_code
        )


@dataclass(frozen=True)
class Recipe:
    """With a model's files, all that determines its vectors."""

    family: Family | Literal["log-mel"]
    dtype: str = "float32"
    untrained_seed: int | None = None
    window: Literal["pad", "trim"] = "pad"
    decoder_input: Literal["full", "bare"] = "full"
    last_layer_only: bool = False


_loaded: dict[tuple[object, ...], Any] = {}


def release_model() -> None:
    if _loaded:
        _loaded.clear()
        gc.collect()


def get_aligner(name: str, folder: Path, hardware: Hardware) -> Aligner:
    aligner: Aligner = _keep(_load_aligner, name, folder, hardware)
    return aligner


def get_reader(recipe: Recipe, path: Path, hardware: Hardware) -> Reader:
    reader: Reader = _keep(_load_reader, recipe, path, hardware)
    return reader


def read_within_memory(
    reader: Reader, passages: Sequence[Passage], views: Sequence[View]
) -> list[Reading]:
    """Halve the batch whenever the GPU runs out of memory; the reader keeps the size that fits."""
    while True:
        try:
            return list(reader.read(passages, views))
        except RuntimeError as error:
            if not _is_out_of_memory(error):
                raise
            if reader.batch_size == 1:
                raise InputError(
                    f"The model runs out of memory even on one input. {_MEMORY_ADVICE}"
                ) from error
        reader.batch_size //= 2


def resolve_device(device: str) -> str:
    import torch

    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    present = {
        "cpu": 1,
        "mps": int(torch.backends.mps.is_available()),
        "cuda": torch.cuda.device_count(),
    }
    kind, _, index = device.partition(":")
    if int(index or 0) >= present[kind]:
        raise InputError(f"This machine has no device '{device}'. Use --device cpu.")
    return device


def _keep(load: Callable[..., object], *arguments: object) -> Any:
    if arguments not in _loaded:
        release_model()
        try:
            _loaded[arguments] = load(*arguments)
        except RuntimeError as error:
            if not _is_out_of_memory(error):
                raise
            raise InputError(f"The model does not fit in memory. {_MEMORY_ADVICE}") from error
    return _loaded[arguments]


def _is_out_of_memory(error: RuntimeError) -> bool:
    return any(sign in str(error) for sign in ("out of memory", "can't allocate memory"))


def prepare_torch(device: str) -> str:
    import torch
    import transformers

    # oneDNN keeps a convolution plan for each clip length, and memory grows by gigabytes.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "32")
    transformers.logging.set_verbosity_error()  # the loaders check for missing weights themselves
    transformers.logging.disable_progress_bar()
    torch.backends.cudnn.allow_tf32 = False  # or float32 convolutions would lose 13 bits on a GPU
    return resolve_device(device)


def _load_aligner(name: str, folder: Path, hardware: Hardware) -> Aligner:
    device = prepare_torch(hardware.device)
    if name == "whisperx":
        from speechprobe.align.whisperx import WhisperXAligner

        return WhisperXAligner(folder, device)
    from speechprobe.align.aligner import CtcAligner

    return CtcAligner(folder, device)


def _load_reader(recipe: Recipe, path: Path, hardware: Hardware) -> Reader:
    if recipe.family == "log-mel":
        from speechprobe.models.acoustic import LogMelReader

        return LogMelReader()
    device = prepare_torch(hardware.device)
    on_cpu = device == "cpu"
    arguments = (path, device, recipe.dtype, recipe.untrained_seed)
    if recipe.family == "text":
        from textprobe.loading import load_language_model
        from textprobe.model import TextReader

        loaded = load_language_model(*arguments, hardware.device_map, hardware.trust_remote_code)
        return TextReader(
            *loaded, hardware.batch_size or (32 if on_cpu else 512), recipe.last_layer_only
        )
    if recipe.family == "wav2vec2":
        from speechprobe.models.wav2vec2 import Wav2Vec2Reader

        return Wav2Vec2Reader(*arguments)

    from speechprobe.models.whisper import WhisperNetwork, WhisperReader

    network: WhisperNetwork
    if recipe.family == "openai-whisper":
        from speechprobe.models.whisper_openai import OpenAIWhisper

        network = OpenAIWhisper(*arguments)
    else:
        from speechprobe.models.whisper_transformers import TransformersWhisper

        network = TransformersWhisper(*arguments)
    default = 32 if not on_cpu else 4 if recipe.window == "trim" else 1
    return WhisperReader(
        network, recipe.window, recipe.decoder_input, hardware.batch_size or default
    )
