"""Words with digits or signs as they are said in a language other than English, by ICU's rules."""

import re
import unicodedata
from functools import cache
from itertools import islice, product

import regex
from icu4py.messageformat import MessageFormat

from corpora.language.conventions.small_words import AND
from corpora.language.words import fold, words_of

# For any other language ICU would answer in English.
SPELLED = frozenset({
    "af", "ak", "am", "ar", "az", "be", "bg", "bs", "ca", "cs", "cy", "da", "de", "ee", "el", "eo",
    "es", "et", "fa", "ff", "fi", "fo", "fr", "ga", "gu", "he", "hi", "hr", "hu", "hy", "id", "is",
    "it", "ja", "ka", "kk", "kl", "km", "ko", "ky", "lb", "lo", "lt", "lv", "mk", "ms", "mt", "my",
    "ne", "nl", "nn", "no", "pl", "pt", "qu", "ro", "ru", "se", "sk", "sl", "sq", "sr", "su", "sv",
    "sw", "ta", "th", "tl", "tr", "uk", "vi", "yue", "zh",
})  # fmt: skip

_NUMBER = re.compile(r"(\d+(?:[.,:]\d+)*)")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
_SIGNS = {"%": "percent", "€": "currency/EUR", "$": "currency/USD", "£": "currency/GBP"}
# ICU gives the plain number for a kind that a language lacks.
_CARDINALS = ("numbering", "cardinal-masculine", "cardinal-feminine", "numbering-year")
_ORDINALS = ("ordinal", "ordinal-n", "ordinal-r", "ordinal-masculine", "ordinal-feminine")
_YEARS = range(1100, 2100)
_LONGEST_CARDINAL = 15  # digits
_LONGEST_ENDING = 3  # letters that may only mark an ordinal, as in 2ème
_MOST_READINGS = 12


def spoken_ways(word: str, language: str) -> list[tuple[str, ...]]:
    """The ways to read a word aloud, the plainest first, each as folded words.

    >>> spoken_ways("3,5%", "de")[0]
    ('drei', 'komma', 'fünf', 'prozent')
    """
    word = unicodedata.normalize("NFC", word)
    if word == "&":
        return [(AND[language],)] if language in AND else []
    forms = _with_numbers(word, language) if language in SPELLED else [word]
    ways = (_words(fold(form, language)) for form in forms)
    return list(dict.fromkeys(filter(None, ways)))[:_MOST_READINGS]


def _with_numbers(word: str, language: str) -> list[str]:
    pieces = _NUMBER.split(word)
    if len(pieces) == 1:
        return [word]
    ways = [_number(p, language) if place % 2 else [p] for place, p in enumerate(pieces)]
    forms = ["".join(way) for way in islice(product(*ways), _MOST_READINGS)]
    if len(pieces) == 3 and pieces[1].isdecimal() and 0 < len(pieces[2]) <= _LONGEST_ENDING:
        forms += _whole(pieces[1], language, _ORDINALS)
    for sign in _SIGNS.keys() & {word[0], word[-1]}:
        before, after = _unit(sign, language)
        forms = [way for form in forms for way in (f"{before} {form} {after}", form)]
    return forms


def _number(written: str, language: str) -> list[str]:
    """Either sign may mark decimals or thousands. The language's own use of it comes first."""
    parts = re.split("[.,:]", written)
    if len(parts) == 1:
        is_year = len(written) == 4 and int(written) in _YEARS
        kinds = ("numbering-year",) * is_year + _CARDINALS + _ORDINALS
        return [*_whole(written, language, kinds), _digit_by_digit(written, language)]
    ways = []
    if _GROUPED.fullmatch(written):
        ways += _whole("".join(parts), language, _CARDINALS[:1])
    if len(parts) == 2 and ":" not in written and len(written) <= _LONGEST_CARDINAL:
        is_usual = written[len(parts[0])] in _format("number", language, 1.5)
        decimal = _format("spellout", language, float(".".join(parts)))
        ways.insert(0 if is_usual else len(ways), decimal)
    return [*ways, " ".join(_whole(part, language, _CARDINALS[:1])[0] for part in parts)]


def _whole(digits: str, language: str, kinds: tuple[str, ...]) -> list[str]:
    if len(digits) > _LONGEST_CARDINAL:
        return [_digit_by_digit(digits, language)]
    ways = (_format(f"spellout,%spellout-{kind}", language, int(digits)) for kind in kinds)
    return list(dict.fromkeys(ways))


def _digit_by_digit(digits: str, language: str) -> str:
    return " ".join(_format("spellout", language, int(digit)) for digit in digits)


def _unit(sign: str, language: str) -> tuple[str, str]:
    """What is said before and after the number."""
    amount = _format(f"number,::{_SIGNS[sign]} unit-width-full-name", language, 5)
    before, *_, after = regex.split(r"\p{N}", amount)
    return before, after


def _words(form: str) -> tuple[str, ...]:
    spaced = regex.sub(r"[^\p{L}\p{M}\p{N}']+", " ", regex.sub(r"\p{Cf}", "", form))
    return tuple(words_of(spaced))


def _format(style: str, language: str, number: float) -> str:
    return _formatter(style, language).format({"n": number})


@cache
def _formatter(style: str, language: str) -> MessageFormat:
    return MessageFormat(f"{{n,{style}}}", "fil" if language == "tl" else language)
