"""The settings of `train`: a preset, and what overrides it."""

from typing import Annotated, Literal

from pydantic import Field

from speechprobe.settings.declaring import About, Folded, Positive, Seed
from speechprobe.settings.groups import CorpusSettings

OVERRIDES = {"tokens", "tokens_per_step", "checkpoint_tokens", "learning_rate"}


class TrainingSettings(CorpusSettings):
    panel = "Training"

    out: Annotated[str, About("DIR", "The folder for checkpoints. The same command resumes there.")]
    preset: Annotated[
        Literal["125m", "350m", "1.3b", "tiny"], Folded, About("NAME", "125m, 350m, 1.3b or tiny.")
    ]
    tokens: Annotated[
        Positive | None, About("N", "Tokens to train on. Default: 20 epochs, or 8M for tiny.")
    ] = None
    tokens_per_step: Annotated[
        Positive | None, About("N", "Tokens in an optimiser step. Default: the preset's.")
    ] = None
    checkpoint_tokens: Annotated[
        Positive | None, About("N", "Tokens between checkpoints. Default: 20M, or 1M for tiny.")
    ] = None
    learning_rate: Annotated[
        Annotated[float, Field(gt=0)] | None,
        About("RATE", "Peak learning rate. Default: the preset's."),
    ] = None
    batch_size: Annotated[
        Positive | None,
        About("N", "Most sequences in a forward pass; lower it if memory runs out."),
    ] = None
    device: Annotated[Literal["auto", "cpu"], Folded, About("NAME", "auto or cpu.")] = "auto"
    seed: Annotated[Seed, About("N", "Seed of the weights and the data's order.")] = 0
