"""Patterns such as "VERB [up]", which choose units by their words and parts of speech."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

from corpora.errors import InputError
from corpora.language.tagger import Tagger
from corpora.language.tagging import TaggedText, tag_texts
from corpora.language.words import WORD, Span, fold, word_spans

ANY_WORD = "*"
PARTS_OF_SPEECH = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "SCONJ", "SYM", "VERB", "X"),
)

_BRACKETED = re.compile(r"([^\[\]]*)\[([^\[\]]+)\]([^\[\]]*)")
_HOW = (
    "Write words in lower case, parts of speech in capitals and * for any word, with brackets"
    ' around what is read, as in "VERB [up]".'
)


class Match(NamedTuple):
    whole: Span
    read: Span


@dataclass(frozen=True)
class Pattern:
    """Words in a row, with only spaces between them. `read` are the slots inside the brackets."""

    slots: tuple[str, ...]
    read: range

    @classmethod
    def parse(cls, text: str) -> Self:
        """Without brackets, the whole pattern is read.

        >>> Pattern.parse("VERB PRON [up]").read
        range(2, 3)
        """
        parts = _BRACKETED.fullmatch(text if "[" in text else f"[{text}]")
        before, inside, after = map(str.split, parts.groups() if parts else ("", "", ""))
        if not inside:
            raise InputError(
                f"The pattern '{text}' needs one pair of brackets around words. {_HOW}"
            )
        slots = (*before, *inside, *after)
        for slot in filter(_is_word, slots):
            if slot != slot.lower() or not WORD.fullmatch(slot):
                raise InputError(
                    f"In the pattern '{text}', '{slot}' is neither a word nor a part of speech"
                    f" ({', '.join(PARTS_OF_SPEECH)}). {_HOW}"
                )
        folded = tuple(fold(slot) if _is_word(slot) else slot for slot in slots)
        return cls(folded, range(len(before), len(before) + len(inside)))

    @property
    def needs_tags(self) -> bool:
        return any(slot in PARTS_OF_SPEECH for slot in self.slots)

    def may_match(self, text: str) -> bool:
        """A quick test, which spares the tagger the texts that lack the pattern's words."""
        folded = fold(text)
        return all(slot in folded for slot in self.slots if _is_word(slot))

    def matches(self, text: str, tagged: TaggedText | None = None) -> Iterator[Match]:
        """Every match, in order. `tagged` is needed if the pattern has a part of speech."""
        folded, spans = fold(text), word_spans(text)

        def fits(slot: str, word: Span) -> bool:
            if slot in PARTS_OF_SPEECH:
                assert tagged
                return tagged.part_of_speech(word) == slot
            return slot in (ANY_WORD, folded[slice(*word)])

        words_first = sorted(enumerate(self.slots), key=lambda slot: not _is_word(slot[1]))
        for first in range(len(spans) - len(self.slots) + 1):
            words = spans[first : first + len(self.slots)]
            if all(fits(slot, words[index]) for index, slot in words_first) and all(
                text[left[1] : right[0]].isspace() for left, right in pairwise(words)
            ):
                read = words[self.read[0]][0], words[self.read[-1]][1]
                yield Match((words[0][0], words[-1][1]), read)


def find_matches(texts: Sequence[str], pattern: Pattern, tagger: Tagger) -> list[list[Match]]:
    return [list(pattern.matches(tagged.text, tagged)) for tagged in tag_texts(texts, tagger)]


def _is_word(slot: str) -> bool:
    return slot != ANY_WORD and slot not in PARTS_OF_SPEECH
