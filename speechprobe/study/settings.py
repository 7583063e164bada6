"""Every choice in a study. Names are the same as flags, in a study file and in Python."""

import difflib
import re
import tomllib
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
from corpora.files import open_text
from corpora.records import ReadOptions

CHEAP_CONTROLS = ("shuffled", "permuted", "resampled", "dimensions", "acoustic")

# These describe one command or one machine, so a run folder does not remember them.
PASSING = frozenset(
    {"out", "component", "save_draws", "device", "device_map", "batch_size"}
    | {"trust_remote_code", "scheduler", "slurm", "shard"}
)

# The settings that may be paths, each with the words that mean something else there.
_PATH_SETTINGS = {
    "corpus": ("sample",),
    "aligner": ("ctc", "whisperx"),
    "counts": ("packaged", "corpus", "infini-gram"),
    **dict.fromkeys(("logits", "tagger", "data"), ()),
}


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
        return value.lower() if value.lower() in ("ctc", "whisperx") else value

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


def gather_settings(study: Path | None, flags: Mapping[str, Any]) -> dict[str, Any]:
    """What the user gave: the study file's settings, overridden by flags, with absolute paths."""
    given = _anchored(_read_study(study), study.parent) if study else {}
    flags = _anchored(
        {name: value for name, value in flags.items() if value is not None}, Path.cwd()
    )
    if "counts" in flags and "model" in given:
        given["model"] = [{**model, "counts": None} for model in given["model"]]
    return given | flags


def _read_study(path: Path) -> dict[str, Any]:
    if path.is_dir() or (path.exists() and path.suffix.lower() != ".toml"):
        raise InputError(
            f"{path} is not a .toml study file. A corpus goes after --corpus, a run after --out."
        )
    with open_text(path) as stream:
        try:
            values = tomllib.loads(stream.read())
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}.") from error
    return {name.lower().replace("-", "_"): value for name, value in values.items()}


def _anchored(values: Mapping[str, Any], base: Path) -> dict[str, Any]:
    """Checked values, with paths made absolute from `base` so that they hold later."""

    def anchor(value: Any, setting: str) -> Any:
        if isinstance(value, list):
            return [anchor(part, setting) for part in value]
        if value is None or value in _PATH_SETTINGS.get(setting, ()):
            return value
        path = base / Path(value).expanduser()
        return str(path.resolve()) if path.exists() else value

    def plain(value: Any) -> Any:
        return (
            [*map(plain, value)]
            if isinstance(value, list | tuple)
            else str(value)
            if isinstance(value, Path)
            else value
        )

    checked = Settings.checked({name: plain(value) for name, value in values.items()})
    result = checked.model_dump(mode="json", include=set(values))
    result |= {name: anchor(result[name], name) for name in _PATH_SETTINGS if name in result}
    for model in result.get("model", ()):
        model.update(name=anchor(model["name"], "model"), counts=anchor(model["counts"], "counts"))
    if result.get("out"):
        result["out"] = str(base / Path(result["out"]).expanduser())
    return result
