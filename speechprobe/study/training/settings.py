"""The settings of `train`: a preset, and what overrides it."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from corpora.errors import InputError
from speechprobe.study.settings import CorpusSettings, Folded, Positive
from textprobe.training.presets import PRESETS, Preset


class TrainingSettings(CorpusSettings):
    corpus: str
    out: str
    preset: Annotated[Literal["125m", "350m", "1.3b", "tiny"], Folded]
    tokens: Positive | None = None
    tokens_per_step: Positive | None = None
    checkpoint_tokens: Positive | None = None
    learning_rate: Annotated[float, Field(gt=0)] | None = None
    batch_size: Positive | None = None
    device: Annotated[Literal["auto", "cpu"], Folded] = "auto"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0

    def recipe(self) -> Preset:
        changes = self.model_dump(
            include={"tokens", "tokens_per_step", "checkpoint_tokens", "learning_rate"},
            exclude_none=True,
        )
        preset = replace(PRESETS[self.preset], **changes)
        if preset.tokens_per_step % preset.context:
            raise InputError(
                f"--tokens-per-step must be a multiple of the preset's context, {preset.context}."
            )
        return preset
