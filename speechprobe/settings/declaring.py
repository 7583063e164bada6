"""How a setting is declared and checked, and the kinds of value that several share."""

import difflib
import json
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import regex
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
)

from corpora.errors import InputError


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


def listed(value: Any) -> Any:
    return [value] if isinstance(value, str | Mapping) else value


def _as_json(value: object) -> object:
    """A study file or Python may give a spaCy pattern, which is a list of tables."""
    is_tokens = isinstance(value, list) and value and isinstance(value[0], Mapping)
    return json.dumps(value, ensure_ascii=False, default=str) if is_tokens else value


def _one_word(written: str) -> str:
    word = unicodedata.normalize("NFC", written.strip())
    if not regex.fullmatch(r"\p{L}[\p{L}\p{M}]*", word):
        raise ValueError("give one word, in letters")
    return word.replace("İ", "i").lower()


Folded, Listed = BeforeValidator(_folded), BeforeValidator(listed)
Positive = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Word = Annotated[str, AfterValidator(_one_word)]
PatternText = Annotated[str | None, BeforeValidator(_as_json)]
Names = Annotated[list[str], Listed]
FoldedNames = Annotated[list[Annotated[str, Folded]], Listed]
# By a setting's name, the remembered ones that no longer count once it is given.
Ends = Mapping[str, tuple[str, ...]]


class Settings(BaseModel):
    """A group of settings. `panel` is its heading in the help.

    `unused` are settings that it inherits but has no use for. They get no flag, and are refused.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)
    panel: ClassVar[str] = "Options"
    ends: ClassVar[Ends] = {}
    unused: ClassVar[tuple[str, ...]] = ()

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

    @classmethod
    def ended_by(cls, names: Collection[str]) -> set[str]:
        tables = (vars(group).get("ends", {}) for group in cls.__mro__)
        return {ended for table in tables for name in names for ended in table.get(name, ())}

    def paths(self) -> list[Path]:
        """The files and folders that are named, such as the corpus."""
        names = {name for name, about in self.about().items() if about.path_unless is not None}
        values = self.model_dump(include=names, exclude_none=True).values()
        return [path for value in values for path in map(Path, listed(value)) if path.is_absolute()]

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
