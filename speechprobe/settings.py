"""The settings that recipes share. A recipe's own class inherits the groups that it needs.

A setting is declared once. Its flag, its help, its name in a study file and in Python, and whether
a run folder remembers it all come from that declaration.
"""

import difflib
import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import regex
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from corpora.errors import InputError
from corpora.language.names import ENGLISH, language_code
from corpora.records import ReadOptions

ALIGNERS = ("ctc", "whisperx", "romanised")  # any other is a model, or the user's own times
NAMED_COUNTS = ("packaged", "corpus", "infini-gram")
# What --column can name: in a corpus, in counts and logits, and in responses.
CORPUS_ROLES = (
    "audio",
    "text",
    "start",
    "end",
    "duration",
    "channel",
    "id",
    "speaker",
    "recording",
)
COLUMN_ROLES = (
    *CORPUS_ROLES,
    *("phrase", "phrase_count", "verb_count", "layer", "logit", "item", "repeat"),
    *("model", "revision", "component", "experiment", "control", "seed", "variant"),
    *("position", "word", "response", "measure", "region", "subject", "onset", "time"),
    *("occurrence", "word_start", "word_end", "item_set"),
)
_OF_ITEMS = "items."  # before a role, it keeps the choice from a corpus that is read too


@dataclass(frozen=True)
class About:
    """What the command line and the run folder need to know of a setting."""

    value: str | None  # its name in the help; empty for a switch, and None if there is no flag
    help: str
    remembered: bool = True
    path_unless: tuple[str, ...] | None = None  # it may be a path, unless it is one of these words
    advice: str | None = None  # for a value that is refused


def _folded(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | Mapping) else value


def _assignments(value: object) -> object:
    """A study file or Python may give a table of roles and names."""
    return [f"{k}={v}" for k, v in value.items()] if isinstance(value, Mapping) else _listed(value)


def _role_and_name(choice: str) -> str:
    role, equals, name = (part.strip() for part in choice.partition("="))
    role = role.lower().replace("-", "_")
    if not equals or role.removeprefix(_OF_ITEMS) not in COLUMN_ROLES:
        raise ValueError(f"write it as ROLE=NAME, with a role among {', '.join(COLUMN_ROLES)}")
    return f"{role}={name}"


def _as_json(value: object) -> object:
    """A study file or Python may give a spaCy pattern, which is a list of tables."""
    is_tokens = isinstance(value, list) and value and isinstance(value[0], Mapping)
    return json.dumps(value, ensure_ascii=False, default=str) if is_tokens else value


def _language(written: str) -> str:
    if code := language_code(written):
        return code
    raise ValueError("give a language's code or name, such as de or German")


def _one_word(written: str) -> str:
    word = unicodedata.normalize("NFC", written.strip())
    if not regex.fullmatch(r"\p{L}[\p{L}\p{M}]*", word):
        raise ValueError("give one word, in letters")
    return word.replace("İ", "i").lower()


Folded, Listed = BeforeValidator(_folded), BeforeValidator(_listed)
Positive = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Word = Annotated[str, AfterValidator(_one_word)]
PatternText = Annotated[str | None, BeforeValidator(_as_json)]
Names = Annotated[list[str], Listed]
FamilyChoice = Annotated[
    Literal["gaussian", "binomial"] | None,
    Folded,
    About("NAME", "gaussian or binomial. Default: binomial for right and wrong answers."),
]


class Settings(BaseModel):
    """A group of settings. `panel` is its heading in the help."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    panel: ClassVar[str] = "Options"

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(cls._explain(error)) from error

    @classmethod
    def about(cls) -> dict[str, About]:
        return {
            name: note
            for name, field in cls.model_fields.items()
            for note in field.metadata
            if isinstance(note, About)
        }

    def remembered(self) -> dict[str, Any]:
        """What a run folder remembers: not what describes one command or one machine."""
        lasting = {name for name, about in self.about().items() if about.remembered}
        return self.model_dump(mode="json", include=lasting)

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        problem = error.errors()[0]
        name = ".".join(part for part in problem["loc"] if isinstance(part, str))
        if problem["type"] == "missing":
            return f"The setting '{name}' is needed. See --help."
        if problem["type"] == "extra_forbidden":
            return cls.no_such_setting(name)
        about = cls.about().get(name)
        remedy = problem["msg"].removeprefix("Value error, ").replace("Input", "it")
        remedy = (about and about.advice) or remedy
        return f"The setting '{name}' cannot be {problem['input']!r}: {remedy}."

    @classmethod
    def no_such_setting(cls, name: str) -> str:
        close = difflib.get_close_matches(name, cls.model_fields, 1)
        remedy = f"Did you mean '{close[0]}'?" if close else "See --help."
        return f"There is no setting '{name}'. {remedy}"


class ModelChoice(Settings):
    """A model as the user names it: `name`, `name@revision`, or a table in a study file."""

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
        has_revision = at and not Path(value).exists()
        return {"name": name, "revision": revision} if has_revision else {"name": value}


class RunSettings(Settings):
    panel = "Run"

    out: Annotated[
        str | None, About("DIR", "The run folder. Default: one under runs/.", remembered=False)
    ] = None
    seed: Annotated[Seed, About("N", "Seed of every random choice.")] = 0
    forget: Annotated[
        Names, About("NAME", "Clear a setting that the folder remembers.", remembered=False)
    ] = []


class ColumnSettings(Settings):
    panel = "Tables"

    column: Annotated[
        list[Annotated[str, AfterValidator(_role_and_name)]],
        BeforeValidator(_assignments),
        About(
            "ROLE=NAME", "The column to take for a role, as in audio=FilePath. ROLE= takes none."
        ),
    ] = []

    @property
    def chosen_columns(self) -> dict[str, str]:
        return dict(choice.split("=", 1) for choice in self.column)

    @property
    def columns_of_items(self) -> dict[str, str]:
        """`items.text=NAME` comes before `text=NAME`."""
        choices = sorted(self.chosen_columns.items(), key=lambda one: one[0].startswith(_OF_ITEMS))
        return {role.removeprefix(_OF_ITEMS): name for role, name in choices}

    @field_validator("column")
    @classmethod
    def _one_for_each_role(cls, choices: list[str]) -> list[str]:
        if len({choice.partition("=")[0] for choice in choices}) < len(set(choices)):
            raise ValueError("give each role one column")
        return choices


class LanguageSettings(Settings):
    panel = "Corpus"

    language: Annotated[
        str,
        AfterValidator(_language),
        About("NAME", "The language of the speech or text, such as de or German."),
    ] = ENGLISH
    check_language: Annotated[
        bool, About("", "Stop at speech or text in another language. On by default.")
    ] = True


class JoinSettings(Settings):
    panel = "Responses"

    on: Annotated[
        Names, About("COLUMN", "What names a trial's item: NAME, or TRIALS_NAME=ITEMS_NAME.")
    ] = []


class CorpusSettings(ColumnSettings, LanguageSettings):
    panel = "Corpus"

    corpus: Annotated[
        str | None,
        About("PATH", "A folder, a file, a hub data set, or 'sample'.", path_unless=("sample",)),
    ] = None
    subset: Annotated[
        str | None, About("NAME", "A GigaSpeech subset, such as XS, or a data set's configuration.")
    ] = None
    split: Annotated[str | None, About("NAME", "A split of a hub data set or of Common Voice.")] = (
        None
    )
    text_column: Annotated[str | None, About("NAME", "The column that holds the text.")] = None
    tier: Annotated[
        str | None, About("NAME", "The TextGrid or ELAN tier to read, or several with commas.")
    ] = None
    max_documents: Annotated[
        Positive | None, About("N", "Read only the first N documents or segments.")
    ] = None

    def read_options(self, spool: Path | None = None) -> ReadOptions:
        columns = {role: name for role, name in self.chosen_columns.items() if role in CORPUS_ROLES}
        parts = self.subset, self.split, self.text_column, self.tier
        stated = self.model_dump(include=set(LanguageSettings.model_fields))
        return ReadOptions(*parts, spool, columns=columns, **stated)


class AnnotationSettings(LanguageSettings):
    panel = "Tags and times"

    tagger: Annotated[
        str | None,
        About("NAME", "A spaCy pipeline or its folder. Default: the language's.", path_unless=()),
    ] = None
    aligner: Annotated[
        str,
        About(
            "NAME",
            "ctc, whisperx, romanised, a CTC model, or TextGrids or a CTM file.",
            path_unless=ALIGNERS,
        ),
    ] = "ctc"
    phones: Annotated[bool, About("", "Also time the phones of each word, in English.")] = False

    @field_validator("aligner")
    @classmethod
    def _named_aligner(cls, value: str) -> str:
        name = value.lower().replace("romanized", "romanised")
        return name if name in ALIGNERS else value


class UnitSettings(Settings):
    panel = "What to read"

    items: Annotated[
        str | None,
        About(
            "FILE", "Your stimuli: a table of text, word and, for speech, audio.", path_unless=()
        ),
    ] = None
    pattern: Annotated[
        PatternText,
        About("PATTERN", 'A construction in the corpus, such as "VERB PRON [up]".'),
    ] = None


class UnitSourceSettings(UnitSettings, CorpusSettings, AnnotationSettings):
    """All that says which units are read, and when they are spoken."""


class ModelSettings(Settings):
    panel = "Models"

    model: Annotated[
        list[ModelChoice],
        Listed,
        About("NAME", "A hub id, NAME@REVISION, a folder, or an OpenAI name or .pt file."),
    ] = []
    revision: Annotated[Names, About("NAME", "Several make a sweep over checkpoints.")] = []
    dtype: Annotated[
        Literal["auto", "float32", "float16", "bfloat16", "bfloat16-mixed"],
        Folded,
        About("TYPE", "auto, float32, float16, bfloat16 or bfloat16-mixed."),
    ] = "auto"
    trust_remote_code: Annotated[
        bool, About("", "Let a model run its own code.", remembered=False)
    ] = False


class TwinSettings(Settings):
    panel = "Controls"

    twins: Annotated[int, Field(ge=1, le=100), About("N", "Seeds of the untrained control.")] = 3
    untrained_revision: Annotated[
        str | None, About("NAME", "A revision such as step0, in place of fresh weights.")
    ] = None


class ReadingSettings(Settings):
    panel = "Models"

    component: Annotated[
        list[Annotated[str, Folded]],
        Listed,
        About("NAME", "encoder, decoder or text. Default: all that the model has.", False),
    ] = []
    window: Annotated[
        Literal["pad", "fast", "trim"],
        Folded,
        About("RULE", "pad clips to 30 s; fast estimates that padding; trim leaves it out."),
    ] = "pad"
    decoder_input: Annotated[
        Literal["full", "bare"],
        Folded,
        About("RULE", "The full prompt and cased transcript, or bare as in the paper."),
    ] = "full"


class MachineSettings(Settings):
    panel = "Machine"

    device: Annotated[
        str,
        Folded,
        Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$"),
        About(
            "NAME",
            "auto, cpu, cuda or cuda:N.",
            remembered=False,
            advice="choose auto, cpu, mps, cuda or cuda:N",
        ),
    ] = "auto"
    device_map: Annotated[
        Literal["auto", "balanced", "sequential"] | None,
        About("MAP", "auto spreads one language model over GPUs and memory.", remembered=False),
    ] = None
    batch_size: Annotated[
        Positive | None,
        About("N", "Clips, or rows of 32 tokens, in a forward pass.", remembered=False),
    ] = None
    scheduler: Annotated[
        str | None, About("ADDRESS", "A Dask scheduler to run the work on.", remembered=False)
    ] = None
    slurm: Annotated[
        dict[str, Any] | None, About(None, "Slurm jobs to run the work on.", remembered=False)
    ] = None

    @property
    def uses_cluster(self) -> bool:
        return bool(self.scheduler or self.slurm)


class ShardSettings(Settings):
    panel = "Machine"

    shard: Annotated[
        str | None,
        About("I/N", "Do one of N shares of the work, for a job array.", remembered=False),
    ] = None

    @field_validator("shard")
    @classmethod
    def _possible_shard(cls, value: str | None) -> str | None:
        match = re.fullmatch(r"(\d+)/(\d+)", value or "1/1")
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise ValueError("write it as I/N, with I from 1 to N")
        return value
