"""Parts of speech and dependency labels from spaCy, looked up by a word's character span."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from corpora.errors import InputError
from corpora.language.tagger import Tagger
from corpora.language.words import Span, fold

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Token

_BATCH_SIZE = 64


@dataclass(frozen=True)
class TaggedText:
    """Where spaCy splits a word, its last token speaks for it."""

    text: str
    doc: "Doc"

    def part_of_speech(self, word: Span) -> str:
        return self._token(word).pos_

    def dependency(self, word: Span) -> str:
        """Empty unless the text was parsed."""
        return self._token(word).dep_

    def _token(self, word: Span) -> "Token":
        span = self.doc.char_span(word[1] - 1, word[1], alignment_mode="expand")
        assert span is not None
        return span[0]


def tag_texts(
    texts: Sequence[str], tagger: Tagger, needs_parse: Callable[[TaggedText], bool] | None = None
) -> list[TaggedText]:
    """Tag every text. Parsing costs more, and is done only where `needs_parse` says so."""
    pipeline = _load(tagger)
    # The tagger takes capitals for names, so text that is all capitals is read in lower case.
    readable = (fold(text) if text.isupper() else text for text in texts)
    docs = pipeline.pipe(readable, batch_size=_BATCH_SIZE, disable=["parser"])
    tagged = [TaggedText(text, doc) for text, doc in zip(texts, docs, strict=True)]
    unparsed = [index for index, text in enumerate(tagged) if needs_parse and needs_parse(text)]
    parser = pipeline.get_pipe("parser")
    parsed = parser.pipe([tagged[i].doc for i in unparsed], batch_size=_BATCH_SIZE)  # type: ignore[attr-defined]
    for index, doc in zip(unparsed, parsed, strict=True):
        tagged[index] = TaggedText(texts[index], doc)
    return tagged


@cache
def _load(tagger: Tagger) -> "Language":
    import spacy

    pipeline = spacy.load(tagger.folder, exclude=["ner", "lemmatizer", "senter"])
    if "parser" not in pipeline.pipe_names:
        raise InputError(f"The spaCy pipeline {tagger.folder} has no parser. Choose one that has.")
    return pipeline
