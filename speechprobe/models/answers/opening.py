"""Which models can answer, and loading one with its head."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from corpora.errors import InputError
from speechprobe.models.catalogue import ModelSpec, model_class
from speechprobe.models.loading import hold, prepare_torch
from speechprobe.models.protocol import Family, Hardware
from speechprobe.models.sources import ALIGNER_MODEL

if TYPE_CHECKING:
    from speechprobe.models.answers.protocol import Answerer


def check_head(model: ModelSpec) -> None:
    """Refuse a model that has no output head, by its config alone."""
    assert model.source
    config, components = model.source.config(), model.family.components
    saved_as = "".join(config.get("architectures") or ())
    if "decoder" in components:
        has_head = config.get("tie_word_embeddings", True) and "Classification" not in saved_as
    elif "text" in components:
        is_bare = saved_as.endswith("Model") and "Head" not in saved_as
        has_head = not is_bare or config.get("tie_word_embeddings", True)
    else:
        has_head = "ForCTC" in saved_as
    if not has_head:
        raise InputError(
            f"{model.name} has no output head that can be used, so it gives no answers. Choose"
            f" Whisper, a CTC model such as {ALIGNER_MODEL}, or a whole language model. Its layers"
            " can still be probed."
        )


def load_answerer(model: ModelSpec, hardware: Hardware, path: Path | None = None) -> "Answerer":
    """Loaded once in each process. `path` is from `download`, and spares a worker the hub."""

    def load() -> "Answerer":
        placed = replace(hardware, device=prepare_torch(hardware.device))
        kind = answerer_class(model.family)
        return kind(model_class(model.family), path or model.download(), model.options, placed)

    return hold((model.identity, hardware, "answers"), load)


def answerer_class(family: Family) -> "type[Answerer]":
    """Its module is imported only now, since each brings a part of transformers."""
    if "decoder" in family.components:
        from speechprobe.models.answers.whisper import WhisperAnswerer

        return WhisperAnswerer
    if family.hears:
        from speechprobe.models.answers.ctc import CtcAnswerer

        return CtcAnswerer
    from speechprobe.models.answers.language import LanguageAnswerer

    return LanguageAnswerer
