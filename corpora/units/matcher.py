"""Patterns for spaCy's Matcher, in which `read = true` marks the tokens that are read."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from corpora.errors import InputError, first_line
from corpora.language.words import Span

if TYPE_CHECKING:
    from spacy.matcher import Matcher
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

READ = "READ"
PARTS_OF_SPEECH = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "SCONJ", "SYM", "VERB", "X"),
)

_SPELLINGS = ("LOWER", "ORTH", "TEXT")
_COMPONENTS = {
    **dict.fromkeys(("DEP", "IS_SENT_START", "SENT_START"), "parser"),
    **dict.fromkeys(("ENT_TYPE", "ENT_IOB"), "ner"),
    "LEMMA": "lemmatizer",
}
_HOW = (
    "Write a list of spaCy's token patterns and mark what is read, as in"
    ' [{POS = "VERB"}, {POS = "PRON", OP = "?"}, {LOWER = "up", read = true}].'
)


@dataclass(frozen=True)
class TokenPattern:
    """A list of spaCy's token patterns, `written` as JSON with the attributes in capitals."""

    written: str

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            tokens = json.loads(text)
        except json.JSONDecodeError as error:
            raise InputError(f"The pattern {text} is not valid JSON ({error}). {_HOW}") from error
        if not all(isinstance(token, dict) for token in tokens):
            raise InputError(f"In the pattern {text}, each token must be a table. {_HOW}")
        tokens = [{name.upper(): value for name, value in token.items()} for token in tokens]
        pattern = cls(json.dumps(tokens, ensure_ascii=False))
        marked = [index for index, token in enumerate(tokens) if token.get(READ) is True]
        if not marked or marked[-1] - marked[0] >= len(marked):
            raise InputError(f"The pattern {text} needs one run of tokens to read. {_HOW}")
        if fault := _fault_in(pattern.for_spacy):
            raise InputError(f"spaCy cannot match the pattern {text}: {fault}. {_HOW}")
        return pattern

    @property
    def tokens(self) -> list[dict[str, Any]]:
        return list(json.loads(self.written))

    @property
    def for_spacy(self) -> list[dict[str, Any]]:
        return [{k: v for k, v in token.items() if k != READ} for token in self.tokens]

    @property
    def read(self) -> range:
        marked = [index for index, token in enumerate(self.tokens) if token.get(READ) is True]
        return range(marked[0], marked[-1] + 1)

    @property
    def components(self) -> set[str]:
        """The parts of a pipeline that it needs, beyond parts of speech."""
        return {_COMPONENTS[name] for token in self.tokens for name in token if name in _COMPONENTS}

    def spellings(self) -> list[str | None]:
        """For each token, the one way that it can be spelled, if it must be there once."""
        return [
            next((token[name] for name in _SPELLINGS if isinstance(token.get(name), str)), None)
            if "OP" not in token
            else None
            for token in self.tokens
        ]

    def parts_of_speech(self) -> list[str | None]:
        return [
            token["POS"] if isinstance(token.get("POS"), str) and "OP" not in token else None
            for token in self.tokens
        ]

    def reading(self, word: str) -> Self:
        """The same pattern with another word in place of the one token that is read."""
        tokens = self.tokens
        tokens[self.read[0]] = {"LOWER": word, READ: True}
        return type(self)(json.dumps(tokens, ensure_ascii=False))

    def spans(self, doc: "Doc") -> Iterator[tuple[Span, Span]]:
        """The characters of each match, and of what is read in it. Matches may overlap."""
        read = self.read
        for _, first, stop, places in _matcher(self, doc.vocab)(doc, with_alignments=True):  # type: ignore[misc]
            if inside := [first + n for n, place in enumerate(places) if place in read]:
                whole, part = doc[first:stop], doc[inside[0] : inside[-1] + 1]
                yield (whole.start_char, whole.end_char), (part.start_char, part.end_char)


def _fault_in(tokens: list[dict[str, Any]]) -> str | None:
    from spacy.matcher import Matcher
    from spacy.schemas import validate_token_pattern
    from spacy.vocab import Vocab

    if faults := validate_token_pattern(tokens):
        return faults[0]
    for token in tokens:
        if "_" in token:
            return "no custom attribute is set"
        if isinstance(kind := token.get("POS"), str) and kind not in (*PARTS_OF_SPEECH, "PUNCT"):
            return f"'{kind}' is no part of speech"
    try:
        Matcher(Vocab()).add("pattern", [tokens])
    except (ValueError, re.error) as error:
        return first_line(error)
    return None


@cache
def _matcher(pattern: TokenPattern, vocabulary: "Vocab") -> "Matcher":
    from spacy.matcher import Matcher

    matcher = Matcher(vocabulary)
    matcher.add("pattern", [pattern.for_spacy])
    return matcher
