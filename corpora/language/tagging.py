"""Telling verb + target from the target's other uses, with spaCy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from corpora.errors import InputError
from corpora.language.words import Span, fold, occurrences

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Token

_BATCH_SIZE = 64


@dataclass(frozen=True, slots=True)
class Use:
    """One use of the target word. `phrase` is set when it directly follows a verb."""

    char_start: int
    char_end: int
    phrase: str | None
    is_preposition: bool


def tag_texts(texts: Sequence[str], target: str, tagger: str) -> list[list[Use]]:
    """Every use of `target` in each text. `tagger` comes from `locate_tagger`."""
    pipeline = _load(tagger)
    # The tagger takes capitals for names, so text that is all capitals is read in lower case.
    readable = (fold(text) if text.isupper() else text for text in texts)
    docs = list(pipeline.pipe(readable, batch_size=_BATCH_SIZE, disable=["parser"]))
    found = [
        [(span, _phrase(doc, before, target)) for span, before in occurrences(fold(text), target)]
        for text, doc in zip(texts, docs, strict=True)
    ]
    # Most uses follow a verb, and only the others need the costly parse.
    unsettled = [i for i, uses in enumerate(found) if any(phrase is None for _, phrase in uses)]
    parser = pipeline.get_pipe("parser")
    parsed = parser.pipe([docs[i] for i in unsettled], batch_size=_BATCH_SIZE)  # type: ignore[attr-defined]
    for index, doc in zip(unsettled, parsed, strict=True):
        docs[index] = doc
    return [
        [
            Use(*span, phrase, not phrase and _token(doc, span).dep_ == "prep")
            for span, phrase in uses
        ]
        for doc, uses in zip(docs, found, strict=True)
    ]


def _phrase(doc: "Doc", before: Span | None, target: str) -> str | None:
    if before is None or _token(doc, before).pos_ != "VERB":
        return None
    return f"{fold(doc.text[slice(*before)])} {target}"


def _token(doc: "Doc", word: Span) -> "Token":
    """The token that holds a word's last character."""
    span = doc.char_span(word[1] - 1, word[1], alignment_mode="expand")
    assert span is not None
    return span[0]


@cache
def _load(tagger: str) -> "Language":
    import spacy

    pipeline = spacy.load(tagger, exclude=["ner", "lemmatizer", "senter"])
    if "parser" not in pipeline.pipe_names:
        raise InputError(f"The spaCy pipeline '{tagger}' has no parser. Choose one that has.")
    return pipeline
