"""Patterns such as "VERB [up]", which choose units by their words and parts of speech."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

from corpora.errors import InputError
from corpora.language.names import ENGLISH
from corpora.language.phrases import Phrase
from corpora.language.tagger import Tagger
from corpora.language.tagging import TaggedText, tag_texts
from corpora.language.words import WORD, Span, fold, word_spans
from corpora.units.matcher import PARTS_OF_SPEECH, TokenPattern

ANY_WORD = "*"
MAX_INSERTED = 2  # words, in a match that is split

_BRACKETED = re.compile(r"([^\[\]]*)\[([^\[\]]+)\]([^\[\]]*)")
_TOKEN_LIST = re.compile(r"\s*\[\s*\{")
_HOW = (
    "Write words in lower case, parts of speech in capitals and * for any word, with brackets"
    ' around what is read, as in "VERB [up]".'
)


class Match(NamedTuple):
    whole: Span
    read: Span


@dataclass(frozen=True)
class Pattern:
    """Words in a row, with only spaces between them. `read` are the slots inside the brackets.

    A spaCy pattern is matched by its `tokens`, and its slots say only what each token requires.
    """

    slots: tuple[str, ...]
    read: range
    language: str = ENGLISH
    tokens: TokenPattern | None = None

    @classmethod
    def parse(cls, text: str, language: str = ENGLISH) -> Self:
        """Read a pattern, or a spaCy pattern as JSON. Without brackets, all of it is the unit.

        >>> Pattern.parse("VERB PRON [up]").read
        range(2, 3)
        """
        text = unicodedata.normalize("NFC", text)
        if _TOKEN_LIST.match(text):
            return cls._of_tokens(TokenPattern.parse(text), language)
        parts = _BRACKETED.fullmatch(text if "[" in text else f"[{text}]")
        before, inside, after = map(str.split, parts.groups() if parts else ("", "", ""))
        if not inside:
            raise InputError(
                f"The pattern '{text}' needs one pair of brackets around words. {_HOW}"
            )
        slots = (*before, *inside, *after)
        for slot in filter(is_word, slots):
            if slot != slot.lower() or not WORD.fullmatch(slot):
                raise InputError(
                    f"In the pattern '{text}', '{slot}' is neither a word in lower case nor a part"
                    f" of speech ({', '.join(PARTS_OF_SPEECH)}). {_HOW}"
                )
        folded = tuple(fold(slot, language) if is_word(slot) else slot for slot in slots)
        return cls(folded, range(len(before), len(before) + len(inside)), language)

    @classmethod
    def _of_tokens(cls, tokens: TokenPattern, language: str) -> Self:
        slots = (
            fold(word, language) if word else kind if kind in PARTS_OF_SPEECH else ANY_WORD
            for word, kind in zip(tokens.spellings(), tokens.parts_of_speech(), strict=True)
        )
        return cls(tuple(slots), tokens.read, language, tokens)

    def __str__(self) -> str:
        return self.tokens.written if self.tokens else self.parts.bracketed

    @cached_property
    def parts(self) -> Phrase:
        """The slots before, inside and after the brackets."""
        first, stop = self.read.start, self.read.stop
        return Phrase(self.slots[:first], self.slots[first:stop], self.slots[stop:])

    @property
    def needs_tags(self) -> bool:
        return bool(self.tokens) or any(slot in PARTS_OF_SPEECH for slot in self.slots)

    @cached_property
    def word(self) -> str | None:
        """The word or words that are read, or None if they vary."""
        return " ".join(self.parts.read) if all(map(is_word, self.parts.read)) else None

    @property
    def is_one_phrase(self) -> bool:
        return all(map(is_word, self.slots))

    @property
    def shape(self) -> tuple[frozenset[str] | None, ...]:
        """For counting without tags: each slot's word, or None for any."""
        return tuple(frozenset([slot]) if is_word(slot) else None for slot in self.slots)

    @cached_property
    def untagged(self) -> Self:
        """The pattern with any word in place of each part of speech."""
        slots = tuple(slot if is_word(slot) else ANY_WORD for slot in self.slots)
        return replace(self, slots=slots)

    def reading(self, word: str) -> Self:
        """The same pattern with `word` in the brackets, in place of the one that is there."""
        slots = (*self.parts.before, word, *self.parts.after)
        return replace(self, slots=slots, tokens=self.tokens and self.tokens.reading(word))

    def of_words(self, words: str) -> Self:
        """A pattern of just these folded words, in the same language."""
        slots = tuple(words.split())
        return type(self)(slots, range(len(slots)), self.language)

    def fold(self, text: str) -> str:
        return fold(text, self.language)

    def may_match(self, text: str) -> bool:
        """Whether the text has the pattern's words. One that lacks them need not be tagged."""
        folded = self.fold(text)
        return all(word in folded for _, word in self._words)

    def tag(
        self,
        texts: Sequence[str],
        tagger: Tagger,
        parse: Callable[[TaggedText], bool] | None = None,
    ) -> list[TaggedText]:
        """The texts with all the tags that the pattern needs, and parsed where `parse` says."""
        components = self.tokens.components if self.tokens else set()
        parse = (lambda _: True) if "parser" in components else parse
        return tag_texts(texts, tagger, parse, components - {"parser"})

    def matches(self, text: str, tagged: TaggedText | None = None) -> Iterator[Match]:
        """Every match, in order. `tagged` is needed if the pattern `needs_tags`."""
        if not self.may_match(text):
            return
        spans, size = word_spans(text), len(self.slots)
        if self.tokens:
            assert tagged
            yield from _longest(self.tokens.spans(tagged.doc), spans)
            return
        folded, starts = self.fold(text), list(range(len(spans) - size + 1))
        words = [folded[start:end] for start, end in spans]
        for index, word in self._words:
            starts = [first for first in starts if words[first + index] == word]
        for first in starts:
            run = spans[first : first + size]
            if all(not text[a[1] : b[0]].strip() for a, b in pairwise(run)) and all(
                self._fits(*pair, folded, tagged) for pair in zip(self.slots, run, strict=True)
            ):
                read = run[self.read[0]][0], run[self.read[-1]][1]
                yield Match((run[0][0], run[-1][1]), read)

    def is_split_around(self, text: str, read: Span, tagged: TaggedText | None = None) -> bool:
        """Whether the other slots stand around a span, if marks and a few words may part them.

        >>> Pattern.parse("i don't [know]").is_split_around("I don't, really, know", (17, 21))
        True
        """
        folded, spans = self.fold(text), word_spans(text)
        earlier = [span for span in reversed(spans) if span[1] <= read[0]]
        later = [span for span in spans if span[0] >= read[1]]
        sides = (self.parts.before[::-1], earlier), (self.parts.after, later)
        for slots, words in sides:
            nearby = iter(words[: len(slots) + MAX_INSERTED])
            if not all(any(self._fits(s, w, folded, tagged) for w in nearby) for s in slots):
                return False
        return any(slot != ANY_WORD for slots, _ in sides for slot in slots)

    def could_read(self, text: str, span: Span, tagged: TaggedText | None = None) -> bool:
        """Whether the words of a span have the parts of speech that the brackets ask for."""
        words = [word for word in word_spans(text) if span[0] <= word[0] < span[1]]
        pairs = zip(self.parts.read, words, strict=False)
        return all(self._fits(slot, word, self.fold(text), tagged) for slot, word in pairs)

    def phrase(self, text: str, match: Match) -> Phrase:
        """The folded words of a match, before, inside and after the brackets."""
        edges = match.whole[0], *match.read, match.whole[1]
        parts = (self.fold(text[start:end]) for start, end in pairwise(edges))
        return Phrase(*(tuple(part[a:b] for a, b in word_spans(part)) for part in parts))

    def could_give(self, phrase: Phrase) -> bool:
        """Whether a phrase has the pattern's words in their places, whatever its tags."""
        if self.tokens:  # its tokens need not be words, nor as many
            return self.word in (None, " ".join(phrase.read))
        return [*map(len, phrase)] == [*map(len, self.parts)] and all(
            phrase.words[index] == word for index, word in self._words
        )

    @cached_property
    def _words(self) -> list[tuple[int, str]]:
        return [(index, slot) for index, slot in enumerate(self.slots) if is_word(slot)]

    @staticmethod
    def _fits(slot: str, word: Span, folded: str, tagged: TaggedText | None) -> bool:
        if slot in PARTS_OF_SPEECH:
            assert tagged
            return tagged.part_of_speech(word) == slot
        return slot in (ANY_WORD, folded[slice(*word)])


def find_matches(texts: Sequence[str], pattern: Pattern, tagger: Tagger) -> list[list[Match]]:
    return [list(pattern.matches(tagged.text, tagged)) for tagged in pattern.tag(texts, tagger)]


def is_word(slot: str) -> bool:
    return slot != ANY_WORD and slot not in PARTS_OF_SPEECH


def _longest(found: Iterator[tuple[Span, Span]], words: Sequence[Span]) -> list[Match]:
    """Of the matches that read the same last word, the longest. None may cut a word in two."""
    starts, ends = {start for start, _ in words}, {end for _, end in words}
    by_end: dict[int, Match] = {}
    for whole, read in sorted(found, key=lambda spans: (spans[0][0] - spans[0][1], spans)):
        if {whole[0], read[0]} <= starts and {whole[1], read[1]} <= ends:
            by_end.setdefault(read[1], Match(whole, read))
    return sorted(by_end.values(), key=lambda match: match.read)
