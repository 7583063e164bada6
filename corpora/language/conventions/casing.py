"""Giving a text that is all capitals or all lower case the capitals that its language would."""

import re

import regex

from corpora.language.conventions.german import with_capital_nouns
from corpora.language.names import ENGLISH
from corpora.language.words import DOTLESS_I, lower

_CASELESS = regex.compile(r"[\p{Lo}--\p{Latin}]", regex.V1)
_FIRST_LETTER = r"(?:^\W*|[.?!]\s+\W*)[^\W\d_]"
_NEEDS_CAPITAL = {
    ENGLISH: re.compile(rf"{_FIRST_LETTER}|\bi\b"),
    # IJs, and 's Avonds.
    "nl": re.compile(r"(?:^|[.?!]\s+)\W*?(?:['’][snt][ -])?\b(?:ij|[^\W\d_])"),
}


def is_in_one_case(text: str) -> bool:
    """Whether a text is all capitals or all lower case. 我看NBA, with few such letters, is not."""
    if not (text.isupper() or text.islower()):
        return False
    return text.isascii() or len(_CASELESS.findall(text)) < sum(map(str.isalpha, text)) / 10


def sentence_case(text: str, language: str) -> str:
    """The text with a capital at the start of each sentence. No character moves.

    >>> sentence_case("IJS IS KOUD", "nl"), sentence_case("İYİ", "tr")
    ('IJs is koud', 'İyi')
    """

    def capitalised(start: re.Match[str]) -> str:
        if start[0].endswith("ij"):
            return start[0][:-2] + "IJ"
        letter = start[0][-1]
        capital = "İ" if letter == "i" and language in DOTLESS_I else letter.title()
        return start[0][:-1] + (capital if len(capital) == 1 else letter)

    text = lower(text, language)
    if language == "de":
        text = with_capital_nouns(text)
    return re.sub(_NEEDS_CAPITAL.get(language, _FIRST_LETTER), capitalised, text)
