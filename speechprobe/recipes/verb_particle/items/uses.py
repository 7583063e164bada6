"""Telling verb + target from the target's other uses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from corpora.language.tagger import Tagger
from corpora.language.tagging import TaggedText, tag_texts
from corpora.language.words import Span, fold, occurrences
from corpora.units.patterns import Pattern

VERSION = 1  # raise it when the same text would get other uses, so that no stored ones are served


@dataclass(frozen=True, slots=True)
class Use:
    """One use of the target word. `phrase` is set when it directly follows a verb."""

    char_start: int
    char_end: int
    phrase: str | None
    is_preposition: bool


def find_uses(
    texts: Sequence[str], target: str, tagger: Tagger, placebos: Sequence[str] = ()
) -> list[list[Use]]:
    """Every use of `target` in each text, and then those of the `placebos`."""
    pattern = Pattern.parse(f"VERB [{target}]")

    def phrases(tagged: TaggedText) -> dict[Span, str | None]:
        folded = fold(tagged.text)
        after_verbs = {
            match.read: " ".join(folded[slice(*match.whole)].split())
            for match in pattern.matches(tagged.text, tagged)
        }
        return {span: after_verbs.get(span) for span, _ in occurrences(folded, target)}

    # Most uses follow a verb, and only the others need the costly parse.
    return [
        [
            Use(*span, phrase, not phrase and tagged.dependency(span) == "prep")
            for span, phrase in phrases(tagged).items()
        ]
        + [use for word in placebos for use in _placebo_uses(tagged, word)]
        for tagged in tag_texts(texts, tagger, lambda tagged: None in phrases(tagged).values())
    ]


def uses_of(word: str, uses: Mapping[str, list[Use]]) -> dict[str, list[Use]]:
    """One word's uses, by text."""
    return {
        text: [use for use in found if fold(text[use.char_start : use.char_end]) == word]
        for text, found in uses.items()
    }


def _placebo_uses(tagged: TaggedText, word: str) -> Iterator[Use]:
    folded = fold(tagged.text)
    for span, before in occurrences(folded, word):
        verb = before and tagged.part_of_speech(before) == "VERB" and folded[slice(*before)]
        yield Use(*span, f"{verb} {word}" if verb else None, False)
