"""A CTC model's tokens as letters, and a language's words spelled in them."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import regex

from corpora.errors import InputError, first_line
from corpora.language.words import fold
from speechprobe.align.scores import SEPARATOR

NOTHING, UNKNOWN = "", "?"

# Models that were converted from fairseq emit <s> for the blank, whatever their config says.
_SILENT = regex.compile(r"</?s>|<pad>|\[pad\]|<blank>", regex.IGNORECASE)
_MARKS = regex.compile(r"[\p{M}\p{P}\p{Lm}\p{Cf}]")
_PIECES = regex.compile(r"▁.|##.")
_PHONETIC = {"ə", "ʃ", "ɪ"}  # noqa: RUF001 (no language is written with all of these)


@dataclass(frozen=True)
class Alphabet:
    """What each token stands for: a folded letter, `SEPARATOR`, `NOTHING` or `UNKNOWN`."""

    names: Sequence[str]
    language: str

    @classmethod
    def of_model(cls, folder: Path, language: str) -> Self:
        """Refuses a model that does not spell in letters."""
        config, vocabulary = _read(folder / "config.json"), _read(folder / "vocab.json")
        if problem := _problem_with(vocabulary):
            raise InputError(
                f"The model at {folder} cannot align, since {problem}. Give --aligner a CTC model"
                " whose vocab.json lists one language's letters."
            )
        tokens = {token: name for name, token in vocabulary.items()}
        # Tokens that were added after the vocabulary was made are not in the file.
        names = [_name(tokens.get(token, "<s>"), language) for token in range(config["vocab_size"])]
        names[config.get("pad_token_id") or 0] = NOTHING
        return cls(names, language)

    @cached_property
    def letters(self) -> frozenset[str]:
        return frozenset(self.names) - {NOTHING, UNKNOWN, SEPARATOR}

    def spell(self, word: str) -> str:
        """A word in the model's letters, romanised if need be. It is empty if they do not suffice.

        >>> Alphabet(["", "|", *"aefgrsuü"], "de").spell("Grüße")
        'grüsse'
        """
        word = fold(word, self.language)
        return self._spell(word) or self._spell(romanise(word, self.language).lower())

    def _spell(self, word: str) -> str:
        spelled = []
        for letter in word:
            parts = unicodedata.normalize("NFKD", letter)
            ways = (letter, letter.casefold(), parts, _MARKS.sub("", parts))
            if (way := next((way for way in ways if self.letters.issuperset(way)), None)) is None:
                return ""
            spelled.append(way)
        return "".join(spelled)


def romanise(word: str, language: str) -> str:
    import langcodes

    return str(_romaniser().romanize_string(word, langcodes.Language.get(language).to_alpha3()))


@cache
def _romaniser() -> Any:
    """It takes seconds to load, and most text in Latin letters does without it."""
    import uroman

    return uroman.Uroman(cache_size=2**16)


def _name(token: str, language: str) -> str:
    if _SILENT.fullmatch(token):
        return NOTHING
    if token in (SEPARATOR, " "):
        return SEPARATOR
    if len(token) > 1:
        return UNKNOWN
    is_said = token == "'" or unicodedata.category(token)[0] in "LMN"
    return fold(token, language) if is_said else NOTHING


def _problem_with(vocabulary: dict[str, Any]) -> str | None:
    if not vocabulary:
        return "it has no vocab.json"
    if not all(isinstance(token, int) for token in vocabulary.values()):
        return "it has a vocabulary and weights for each of several languages"
    if any(map(_PIECES.match, vocabulary)):
        return "it spells in pieces of words"
    if vocabulary.keys() >= _PHONETIC:
        return "it spells in phones"
    return None


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_text("utf-8"))) if file.exists() else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is damaged ({first_line(error)}). Save it again.") from error
