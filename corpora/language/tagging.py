"""Parts of speech and dependency labels from spaCy, looked up by a word's character span."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from corpora.errors import InputError, first_line
from corpora.language.conventions.casing import is_in_one_case, sentence_case
from corpora.language.names import ENGLISH
from corpora.language.tagger import Tagger
from corpora.language.words import Span, fold

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Token

_BATCH_SIZE = 64
_OPTIONAL = frozenset({"ner", "lemmatizer", "senter"})
# Universal Dependencies hang a preposition on its noun. German's TIGER labels it by its phrase's
# role, and calls a particle svp.
_PREPOSITION_LABELS = frozenset({"case", "mo", "mnr", "op", "pg", "sbp", "cvc"})


@dataclass(frozen=True)
class TaggedText:
    """A text with spaCy's tags. A word that spaCy splits has the tags of its last token."""

    text: str
    doc: "Doc"
    language: str = ENGLISH

    def part_of_speech(self, word: Span) -> str:
        return self._token(word).pos_

    def is_preposition(self, word: Span) -> bool:
        """Whether the parse has it as one, and not as a particle or an adverb."""
        token = self._token(word)
        return token.dep_ == "prep" or (
            token.pos_ == "ADP" and token.dep_ in _PREPOSITION_LABELS and self.language != ENGLISH
        )

    def _token(self, word: Span) -> "Token":
        span = self.doc.char_span(word[1] - 1, word[1], alignment_mode="expand")
        assert span is not None
        return span[0]


def tag_texts(
    texts: Sequence[str],
    tagger: Tagger,
    needs_parse: Callable[[TaggedText], bool] | None = None,
    also: Collection[str] = (),
) -> list[TaggedText]:
    """Tag every text. Parsing costs more, and is done only where `needs_parse` says so.

    `also` names more components to run, such as "lemmatizer" and "ner".
    """
    pipeline = _load(tagger, frozenset(also))
    readable = (_readable(text, tagger.language) for text in texts)
    docs = pipeline.pipe(readable, batch_size=_BATCH_SIZE, disable=["parser"])
    tagged = [TaggedText(text, doc, tagger.language) for text, doc in zip(texts, docs, strict=True)]
    unparsed = [index for index, text in enumerate(tagged) if needs_parse and needs_parse(text)]
    parser = pipeline.get_pipe("parser")
    parsed = parser.pipe([tagged[i].doc for i in unparsed], batch_size=_BATCH_SIZE)  # type: ignore[attr-defined]
    for index, doc in zip(unparsed, parsed, strict=True):
        tagged[index] = TaggedText(texts[index], doc, tagger.language)
    return tagged


def _readable(text: str, language: str) -> str:
    """The tagger takes capitals for names and, in German, needs them for nouns."""
    if language == ENGLISH:
        return fold(text) if text.isupper() else text
    return sentence_case(text, language) if is_in_one_case(text) else text


@cache
def _load(tagger: Tagger, also: frozenset[str]) -> "Language":
    import spacy

    try:
        pipeline = spacy.load(tagger.folder, exclude=sorted(_OPTIONAL - also))
    except ImportError as error:  # as Chinese and Japanese do, for their word splitters
        raise InputError(
            f"The spaCy pipeline {tagger.folder.name} needs another package: {first_line(error)}"
        ) from error
    if "parser" not in pipeline.pipe_names:
        raise InputError(f"The spaCy pipeline {tagger.folder} has no parser. Choose one that has.")
    return pipeline
