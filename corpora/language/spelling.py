"""Words as a speaker would say them, in the letters that an English CTC model knows."""

import re
import unicodedata

from num2words import num2words

_SYMBOLS = {"%": " percent ", "&": " and "}
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro"}
_NUMBER = re.compile(r"(\d+(?:,\d{3})*)(?:\.(\d+))?(st|nd|rd|th|s)?(?![a-z])|(\d+)")
_LONGEST_CARDINAL = 15
_YEARS = range(1100, 2100)


def spoken_form(word: str) -> list[str]:
    """The upper-case words that `word` is read as; empty if it has no Latin letter or digit."""
    text = unicodedata.normalize("NFKD", word.lower().replace("’", "'"))
    text = "".join(letter for letter in text if not unicodedata.combining(letter))
    if unit := _CURRENCIES.get(text[0]):
        text = _money(text[1:], unit)
    for symbol, name in _SYMBOLS.items():
        text = text.replace(symbol, name)
    text = _NUMBER.sub(lambda number: f" {_number(number)} ", text)
    return re.findall(r"[A-Z]+(?:'[A-Z]+)*", text.upper())


def _money(amount: str, unit: str) -> str:
    whole, cents = amount, ""
    if re.fullmatch(r"[\d,]+\.\d\d", amount):
        whole, cents = amount.split(".")
    return f"{whole} {unit}{'' if whole == '1' else 's'} {cents.lstrip('0')}"


def _number(match: re.Match[str]) -> str:
    written, decimals, ending = match[1] or match[4], match[2], match[3]
    digits = written.replace(",", "")
    if len(digits) > _LONGEST_CARDINAL or (digits.startswith("0") and len(digits) > 1):
        return _digit_by_digit(digits)
    if decimals:
        return f"{num2words(int(digits))} point {_digit_by_digit(decimals)}"
    if ending and ending != "s":
        return str(num2words(int(digits), to="ordinal"))
    form = "year" if written == digits and int(digits) in _YEARS else "cardinal"
    return str(num2words(int(digits), to=form)).replace(" and ", " ") + (ending or "")


def _digit_by_digit(digits: str) -> str:
    return " ".join(num2words(int(digit)) for digit in digits)
