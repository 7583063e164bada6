"""Every choice in a study. Names are the same as flags, in a study file and in Python."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from corpora.errors import InputError
from corpora.records import ReadOptions

ALIGNERS = ("ctc", "whisperx")  # any other value is a path to the user's own times
CHEAP_CONTROLS = ("shuffled", "permuted", "resampled", "dimensions", "acoustic")

# These describe one command or one machine, so a run folder does not remember them.
PASSING = frozenset(
    {"out", "component", "save_draws", "device", "device_map", "batch_size"}
    | {"trust_remote_code", "scheduler", "slurm", "shard"}
)


def _folded(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | Mapping) else value


Folded, Listed = BeforeValidator(_folded), BeforeValidator(_listed)
Positive = Annotated[int, Field(ge=1)]
Control = Literal[
    "none", "untrained", "shuffled", "permuted", "resampled", "dimensions", "acoustic"
]


class Checked(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(_explain(error)) from error


class Model(Checked):
    """Written as `name`, `name@revision`, or a table with its own counts."""

    name: str = Field(min_length=1)
    revision: str | None = None
    counts: str | None = None
    tokens_seen: Annotated[int, Field(ge=0)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        name, at, revision = value.rpartition("@")
        return (
            {"name": name, "revision": revision}
            if at and not Path(value).exists()
            else {"name": value}
        )


class CorpusSettings(Checked):
    """Which part of a corpus is read, and how."""

    subset: str | None = None
    split: str | None = None
    text_column: str | None = None
    tier: str | None = None
    max_documents: Positive | None = None

    def read_options(self, spool: Path = ReadOptions.spool) -> ReadOptions:
        return ReadOptions(self.subset, self.split, self.text_column, self.tier, spool)


class Settings(CorpusSettings):
    out: str | None = None
    corpus: str | None = None
    logits: str | None = None

    target: Annotated[str, Folded, Field(pattern=r"^[a-z]+$")] = "up"
    standalone: Annotated[Literal["preposition", "any"], Folded] = "preposition"
    experiment: Annotated[list[Annotated[Literal["standalone", "subword"], Folded]], Listed] = []
    min_per_phrase: Positive | None = None
    max_per_phrase: Positive = 20
    positives: Annotated[int, Field(ge=10)] = 1_000
    pick: Annotated[Literal["random", "first"], Folded] = "random"
    tagger: str = "en_core_web_sm"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0

    aligner: str = "ctc"
    all: bool = False

    model: Annotated[list[Model], Listed] = []
    revision: Annotated[list[str], Listed] = []
    component: Annotated[
        list[Annotated[Literal["encoder", "decoder", "text"], Folded]], Listed
    ] = []
    dtype: Annotated[Literal["float32", "float16", "bfloat16"], Folded] = "float32"
    window: Annotated[Literal["pad", "trim"], Folded] = "pad"
    decoder_input: Annotated[Literal["full", "bare"], Folded] = "full"
    boundary_analysis: bool = False

    control: Annotated[list[Annotated[Control, Folded]], Listed] = []
    twins: Annotated[int, Field(ge=1, le=100)] = 3
    untrained_revision: str | None = None
    projection_width: Positive = 128

    counts: str | None = None
    infini_gram_url: str = "https://api.infini-gram.io/"
    formula: Annotated[list[str], Listed] = []
    save_draws: bool = False

    data: Annotated[list[str], Listed] = []
    measure: Annotated[list[Annotated[str, Folded]], Listed] = []
    first_scan: float | None = None
    folds: Annotated[int, Field(ge=3)] = 5

    device: Annotated[str, Folded, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    device_map: Literal["auto", "balanced", "sequential"] | None = None
    batch_size: Positive | None = None
    trust_remote_code: bool = False
    scheduler: str | None = None
    slurm: dict[str, Any] | None = None
    shard: str | None = None

    @field_validator("aligner")
    @classmethod
    def _named_aligner(cls, value: str) -> str:
        return value.lower() if value.lower() in ALIGNERS else value

    @field_validator("shard")
    @classmethod
    def _possible_shard(cls, value: str | None) -> str | None:
        match = re.fullmatch(r"(\d+)/(\d+)", value or "1/1")
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise ValueError("write it as I/N, with I from 1 to N")
        return value

    @property
    def controls(self) -> frozenset[str]:
        """The cheap controls run unless `none` is among those named."""
        named = frozenset(self.control)
        return named - {"none"} if "none" in named else named | set(CHEAP_CONTROLS)

    @property
    def uses_cluster(self) -> bool:
        return bool(self.scheduler or self.slurm)

    def remembered(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=set(PASSING))


def _explain(error: ValidationError) -> str:
    problem = error.errors()[0]
    name = ".".join(part for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "missing":
        return f"The setting '{name}' is needed. See --help."
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(name, Settings.model_fields, 1)
        return f"There is no setting '{name}'. " + (
            f"Did you mean '{close[0]}'?" if close else "See --help."
        )
    advice = {
        "target": "give one word, in letters",
        "device": "choose auto, cpu, mps, cuda or cuda:N",
    }
    remedy = advice.get(name, problem["msg"].removeprefix("Value error, ").replace("Input", "it"))
    return f"The setting '{name}' cannot be {problem['input']!r}: {remedy}."
