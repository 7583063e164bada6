"""Words as a speaker would say them, in English with the letters A to Z alone."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, pairwise, product

from num2words import num2words

from corpora.language.conventions.numerals import spoken_ways
from corpora.language.names import ENGLISH
from corpora.language.words import Span

Reading = tuple[str, ...]

_SYMBOLS = {"%": " percent ", "&": " and "}
# What Unicode's decomposition leaves as it is, and the soft hyphen.
_PLAIN = str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "ð": "th", "þ": "th", "’": "'", "\u00ad": ""}
    | dict(zip("øłđħ\u0131", "oldhi", strict=True))
)
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro"}
_SCALES = {"k": "thousand", "m": "million", "mn": "million", "b": "billion", "bn": "billion"}
_AMOUNT = re.compile(rf"([\d,.]+)({'|'.join(_SCALES)})")
_CLOCK = re.compile(r"(\d\d?):(\d\d)")
_NUMBER = re.compile(r"(\d+(?:,\d{3})*)(?:\.(\d+))?(st|nd|rd|th|'?s)?(?![a-z])|(\d+)")
_LONGEST_CARDINAL = 15
_LONGEST_ACRONYM = 5
_MOST_READINGS = 12
_YEARS, _DAYS = range(1100, 2100), range(1, 32)
_ROMAN = ("II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII", "XIII", "XIV", "XV")
_ABBREVIATIONS = {
    "mr": "mister", "mrs": "missus", "ms": "miss, miz", "dr": "doctor, drive",
    "st": "saint, street", "prof": "professor", "rev": "reverend", "capt": "captain",
    "col": "colonel", "gen": "general", "sgt": "sergeant", "lt": "lieutenant", "gov": "governor",
    "sen": "senator", "jr": "junior", "sr": "senior", "mt": "mount", "ave": "avenue", "rd": "road",
    "vs": "versus", "etc": "et cetera", "approx": "approximately", "dept": "department",
    "ltd": "limited", "inc": "incorporated", "co": "company", "fig": "figure", "vol": "volume",
    "ok": "okay, o k", "jan": "january", "feb": "february", "apr": "april", "aug": "august",
    "sep": "september", "sept": "september", "oct": "october", "nov": "november",
    "dec": "december", "mph": "miles per hour, miles an hour",
}  # fmt: skip
_UNITS = {
    "km": "kilometers, kilometer", "m": "meters, meter, million", "cm": "centimeters",
    "mm": "millimeters", "kg": "kilograms, kilos", "g": "grams", "mg": "milligrams",
    "lb": "pound, pounds", "lbs": "pounds", "oz": "ounces", "ft": "feet, foot", "hr": "hour",
    "hrs": "hours", "min": "minutes", "mins": "minutes", "sec": "seconds", "am": "a m", "pm": "p m",
    "k": "thousand", "bn": "billion", "gb": "gigabytes", "mb": "megabytes",
}  # fmt: skip
_PAIRS = {
    "e.g": ("for", "example"), "i.e": ("that", "is"), "1/2": ("a, one", "half"),
    "1/3": ("a, one", "third"), "2/3": ("two", "thirds"), "1/4": ("a, one", "quarter"),
    "3/4": ("three", "quarters"),
}  # fmt: skip


def spoken_form(word: str, language: str = ENGLISH) -> list[str]:
    """The words that `word` is read as; in English, none if it has no Latin letter or digit."""
    return list(next(iter(readings(word, language)), ()))


def readings(word: str, language: str = ENGLISH) -> list[Reading]:
    """The ways to read a word aloud, the plainest first.

    English comes in capitals from A to Z, and any other language in its own letters, folded.

    >>> readings("Dr")[:3]
    [('DR',), ('DOCTOR',), ('DRIVE',)]
    """
    return [*_in_english(word)] if language == ENGLISH else spoken_ways(word, language)


@lru_cache(maxsize=20_000)
def _in_english(word: str) -> Sequence[Reading]:
    text = unicodedata.normalize("NFKD", word.lower()).translate(_PLAIN)
    text = "".join(letter for letter in text if not unicodedata.combining(letter))
    for symbol, name in _SYMBOLS.items():
        text = text.replace(symbol, name)
    unit = _CURRENCIES.get(text[:1])
    forms = _money(text[1:], unit) if unit else [text]
    forms += _ABBREVIATIONS.get(text, "").split(",")
    if clock := _CLOCK.fullmatch(text):
        hour, minutes = int(clock[1]), int(clock[2])
        forms = [f"{hour} {'oh ' * (minutes < 10)}{minutes}"] if minutes else [f"{hour} o'clock"]
        forms += [] if minutes else [str(hour)]
    elif measure := re.fullmatch(r"([\d,.]+)([a-z]+)", text):
        forms += [f"{measure[1]} {name}" for name in _UNITS.get(measure[2], "").split(",") if name]
    elif word.upper() in _ROMAN:
        number = _ROMAN.index(word.upper()) + 2
        forms += [str(number), f"the {number}th"]
    elif word.isupper() and word.isalpha() and len(word) <= _LONGEST_ACRONYM:
        forms.append(" ".join(text))
    return _distinct([spelled for form in forms for spelled in _spell_numbers(form)])


def readings_in_context(
    text: str, spans: Sequence[Span], language: str = ENGLISH
) -> list[list[Reading]]:
    """Each word's readings, with those that its neighbours allow, as in "5 km" and "e.g."."""
    found = [readings(text[start:end], language) for start, end in spans]
    if language != ENGLISH:
        return found
    for index, (first, second) in enumerate(pairwise(spans)):
        before, after = text[slice(*first)].lower(), text[slice(*second)].lower()
        ways = _PAIRS.get(text[first[0] : second[1]].lower(), ("", ""))
        if before[-1].isdigit() and after in _UNITS:
            ways = "", _UNITS[after]
        elif before == "no" and after[0].isdigit():
            ways = "number", ""
        for place, forms in enumerate(ways, index):
            others = _distinct(forms.split(",")) if forms else []
            found[place] += [new for new in others if new not in found[place]]
    return found


def _distinct(forms: list[str]) -> list[Reading]:
    split = (tuple(re.findall(r"[A-Z]+(?:'[A-Z]+)*", form.upper())) for form in forms)
    return list(dict.fromkeys(filter(None, split)))


def _money(amount: str, unit: str) -> list[str]:
    """The unit may go unsaid, or come after a later word, as in "$2 million"."""
    cents = ""
    if scaled := _AMOUNT.fullmatch(amount):
        amount = f"{scaled[1]} {_SCALES[scaled[2]]}"
    elif re.fullmatch(r"[\d,]+\.\d\d", amount):
        amount, cents = amount[:-3], amount[-2:].lstrip("0")
    units = unit if amount == "1" else f"{unit}s"
    forms = [f"{amount} {units} {cents}", f"{amount} {cents}", f"{amount} {unit} {cents}"]
    small = f"{cents} {'pence' if unit == 'pound' else 'cents'}"
    return [*forms, small if amount == "0" else f"{amount} {units} and {small}"] if cents else forms


def _spell_numbers(text: str) -> list[str]:
    parts, position = [], 0
    for number in _NUMBER.finditer(text):
        parts += [[text[position : number.start()]], _number(number)]
        position = number.end()
    return [" ".join(way) for way in islice(product(*parts, [text[position:]]), _MOST_READINGS)]


def _number(match: re.Match[str]) -> list[str]:
    written, decimals, ending = match[1] or match[4], match[2], match[3]
    digits = written.replace(",", "")
    if len(digits) > _LONGEST_CARDINAL or (digits.startswith("0") and len(digits) > 1):
        return _digit_by_digit(digits)
    value = int(digits)
    if decimals:
        wholes = [num2words(value)] if value else ["zero", "", "nought"]
        return [f"{whole} point {rest}" for whole in wholes for rest in _digit_by_digit(decimals)]
    if ending and not ending.endswith("s"):
        return [num2words(value, to="ordinal")]
    cardinal = num2words(value)
    forms = [cardinal.replace(" and ", " "), cardinal, re.sub("^one ", "a ", cardinal)]
    if written == digits and 100 < value < 10_000:
        in_pairs = num2words(value, to="year").replace(" and ", " ")
        forms.insert(0 if value in _YEARS else len(forms), in_pairs)
    if ending:
        return [re.sub("y$", "ie", form) + "s" for form in forms]
    if value in _DAYS:
        forms.append(num2words(value, to="ordinal"))
    return list(dict.fromkeys([*forms, *(_digit_by_digit(digits) if written == digits else ())]))


def _digit_by_digit(digits: str) -> list[str]:
    spoken = " ".join(num2words(int(digit)) for digit in digits)
    return list(dict.fromkeys([spoken, spoken.replace("zero", "oh")]))
