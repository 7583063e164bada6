"""Telling the matches of a pattern from the other uses of the word that it reads."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from corpora.language.tagger import Tagger
from corpora.language.tagging import TaggedText
from corpora.language.words import Span, occurrences, word_spans
from corpora.units.patterns import Pattern
from speechprobe.recipes.verb_particle.construction import is_particle, is_verb_and_word

VERSION = 1  # raise it when the same text would get other uses, so that no stored ones are served


@dataclass(frozen=True, slots=True)
class Use:
    """One use of a word. `phrase` is set when the pattern reads it.

    One that `is_bound` is no match, yet does not stand alone: it lies in a match, in a split one,
    or is a particle directly after a verb.
    """

    char_start: int
    char_end: int
    phrase: str | None
    is_preposition: bool = False
    is_bound: bool = False


def find_uses(
    texts: Sequence[str],
    pattern: Pattern,
    tagger: Tagger,
    placebos: Sequence[str] = (),
    prepositions: bool = True,
) -> list[list[Use]]:
    """In each text, every match and every other use of its word; then the same for `placebos`."""
    others = [pattern.reading(word) for word in placebos]

    def needs_parse(tagged: TaggedText) -> bool:
        # Most uses are matches, and only the others need the costly parse.
        return prepositions and any(_is_free(use) for use in _uses(tagged.text, tagged, pattern))

    def uses(text: str, tagged: TaggedText | None) -> list[Use]:
        found = _uses(text, tagged, pattern, prepositions)
        return found + [use for other in others for use in _uses(text, tagged, other)]

    if pattern.needs_tags or prepositions or is_particle(pattern):
        return [uses(tagged.text, tagged) for tagged in pattern.tag(texts, tagger, needs_parse)]
    return [uses(text, None) for text in texts]


def find_references(
    texts: Sequence[str], spellings: Collection[str], pattern: Pattern, tagger: Tagger
) -> list[list[Use]]:
    """In each text, the uses of the spellings that could fill the brackets but stand outside."""

    def uses(text: str, tagged: TaggedText | None) -> list[Use]:
        wholes = [match.whole for match in pattern.matches(text, tagged)]
        return [
            Use(*span, None)
            for span in spelled_spans(text, spellings, {s.count(" ") + 1 for s in spellings})
            if pattern.could_read(text, span, tagged)
            and not _is_in_pattern(text, span, wholes, pattern, tagged)
        ]

    if pattern.needs_tags:
        return [uses(tagged.text, tagged) for tagged in pattern.tag(texts, tagger)]
    return [uses(text, None) for text in texts]


def uses_of(pattern: Pattern, uses: Mapping[str, list[Use]]) -> dict[str, list[Use]]:
    """The uses of the word that a pattern reads, by text."""

    def is_its(text: str, use: Use) -> bool:
        read = "".join(pattern.fold(text[use.char_start : use.char_end]).split())
        return not pattern.word or read == pattern.word.replace(" ", "")

    return {text: [use for use in found if is_its(text, use)] for text, found in uses.items()}


def spans_of(target: str, text: str, pattern: Pattern) -> list[Span]:
    """Each use of a word, or of several in a row, in the language of `pattern`."""
    if " " in target:
        return [match.read for match in pattern.of_words(target).matches(text)]
    folded = pattern.fold(text)
    return [span for span, _ in occurrences(folded, target)] if target in folded else []


def spelled_spans(text: str, spellings: Collection[str], lengths: Collection[int]) -> list[Span]:
    """The runs of so many words that are spelled exactly so, case and all.

    A text's first word and one after a quotation mark are left out: a tokenizer reads them as other
    tokens, and many models give the first position a state unlike any other.
    """
    words = word_spans(text)
    return [
        (start, end)
        for length in sorted(lengths)
        for (start, _), (_, end) in zip(words[1:], words[length:], strict=False)
        if text[start:end] in spellings and (text[start - 1] == " " or text[start - 1].isalpha())
    ]


def _uses(
    text: str, tagged: TaggedText | None, pattern: Pattern, prepositions: bool = False
) -> list[Use]:
    matches = list(pattern.matches(text, tagged))
    uses = {match.read: Use(*match.read, str(pattern.phrase(text, match))) for match in matches}
    wholes, word = [match.whole for match in matches], pattern.word
    for span in spans_of(word, text, pattern) if word else ():
        if span in uses:
            continue
        # The paper's rule for verb + word is simpler, and counts split particles as standalone.
        is_bound = not is_verb_and_word(pattern) and (
            _is_in_pattern(text, span, wholes, pattern, tagged)
            or (is_particle(pattern) and _follows_verb(text, span, tagged))
        )
        is_preposition = bool(prepositions and tagged and tagged.is_preposition(span))
        uses[span] = Use(*span, None, is_preposition, is_bound)
    return [uses[span] for span in sorted(uses)]


def _is_in_pattern(
    text: str, span: Span, wholes: Sequence[Span], pattern: Pattern, tagged: TaggedText | None
) -> bool:
    is_inside = any(start < span[1] and span[0] < end for start, end in wholes)
    return is_inside or pattern.is_split_around(text, span, tagged)


def _follows_verb(text: str, span: Span, tagged: TaggedText | None) -> bool:
    earlier = word_spans(text[: span[0]])
    if not tagged or not earlier or text[earlier[-1][1] : span[0]].strip():
        return False
    return tagged.part_of_speech(earlier[-1]) == "VERB"


def _is_free(use: Use) -> bool:
    return not use.phrase and not use.is_bound
