"""The voicing, manner and place of phones written in ARPAbet or IPA."""

# ruff: noqa: RUF001

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from corpora.errors import InputError

_LEAST_KNOWN = 0.9
_VOWELS = "iyɨʉɯuɪʏʊeøɘɵɤoəɚɛœɜɝɞʌɔæɐaɶɑɒᵻ"
# By place: voiceless and voiced stops, voiceless and voiced fricatives, and the sonorants.
_KINDS = ("stop", "stop", "fricative", "fricative", "nasal", "approximant", "tap or trill")
_CHART = {
    "bilabial": ("p", "bɓ", "ɸ", "β", "m", "", "ʙ"),
    "labiodental": ("", "", "f", "v", "ɱ", "ʋ", "ⱱ"),
    "dental": ("", "", "θ", "ð", "", "", ""),
    "alveolar": ("t", "dɗ", "sɬ", "zɮ", "n", "ɹlɫ", "ɾrɺ"),
    "postalveolar": ("", "", "ʃ", "ʒ", "", "", ""),
    "retroflex": ("ʈ", "ɖ", "ʂ", "ʐ", "ɳ", "ɻɭ", "ɽ"),
    "palatal": ("c", "ɟʄ", "çɕ", "ʝʑ", "ɲ", "jʎɥ", ""),
    "velar": ("k", "gɡɠ", "x", "ɣ", "ŋ", "ɰʟ", ""),
    "labiovelar": ("", "", "ʍ", "", "", "w", ""),
    "uvular": ("q", "ɢ", "χ", "ʁ", "ɴ", "", "ʀ"),
    "pharyngeal": ("", "", "ħ", "ʕ", "", "", ""),
    "glottal": ("ʔ", "", "h", "ɦ", "", "", ""),
}
_ARPABET_VOWELS = "AA AE AH AO AW AX AX-H AXR AY EH ER EY IH IX IY OW OY UH UW UX"
# With TIMIT's and Buckeye's additions. A closure counts as its stop.
_ARPABET = {
    **dict.fromkeys(_ARPABET_VOWELS.split(), "ə"),
    **{letter.upper(): letter for letter in "bdfgklmnpstvwz"},
    **{f"{letter.upper()}CL": letter for letter in "bdgkpt"},
    "CH": "tʃ", "JH": "dʒ", "SH": "ʃ", "ZH": "ʒ", "TH": "θ", "DH": "ð", "HH": "h", "HV": "ɦ",
    "NG": "ŋ", "R": "ɹ", "Y": "j", "DX": "ɾ", "NX": "n", "Q": "ʔ", "TQ": "ʔ", "WH": "ʍ",
    "EL": "l", "EM": "m", "EN": "n", "ENG": "ŋ",
}  # fmt: skip
_LIGATURES = str.maketrans({"ʧ": "tʃ", "ʤ": "dʒ", "ʦ": "ts", "ʣ": "dz"})
_MARKS = ("Mn", "Lm", "Sk", "Nd")  # diacritics, length, stress and tone
_CEDILLA, _DENTAL, _VOICELESS = "\u0327", "\u032a", {"\u0325", "\u030a"}


class Features(NamedTuple):
    """A phone's features. A vowel has only its manner, and an unknown phone has none."""

    voicing: str | None = None
    manner: str | None = None
    place: str | None = None


_CONSONANTS = {
    symbol: Features("voiceless" if column in (0, 2) else "voiced", _KINDS[column], place)
    for place, row in _CHART.items()
    for column, symbols in enumerate(row)
    for symbol in symbols
}


def features_of(phones: Sequence[str]) -> list[Features]:
    """The phones as a whole settle the alphabet, since "y" and "S" differ between alphabets.

    >>> features_of(["K", "AH", "Z"])[2]
    Features(voicing='voiced', manner='fricative', place='alveolar')
    """
    distinct = set(phones)
    alphabets = (
        {phone: _of_ipa(_ARPABET.get(phone.upper().rstrip("012"), "")) for phone in distinct},
        {phone: _of_ipa(phone) for phone in distinct},
    )
    known = max(alphabets, key=lambda found: sum(bool(found[phone].manner) for phone in phones))
    unknown = [phone for phone in phones if not known[phone].manner]
    if len(unknown) > (1 - _LEAST_KNOWN) * len(phones):
        examples = ", ".join(f"'{phone}'" for phone in list(dict.fromkeys(unknown))[:3])
        raise InputError(
            f"Phones such as {examples} have no known features. Write them in ARPAbet or IPA."
        )
    return [known[phone] for phone in phones]


def _of_ipa(phone: str) -> Features:
    marked = unicodedata.normalize("NFD", phone.translate(_LIGATURES))
    letters = (c for c in marked if c == _CEDILLA or unicodedata.category(c) not in _MARKS)
    base = unicodedata.normalize("NFC", "".join(letters)).rstrip(":")
    if base and base[0] in _VOWELS and set(base) <= {*_VOWELS, *"jwɥ"}:
        return Features(manner="vowel")
    parts = [_CONSONANTS.get(letter, Features()) for letter in base]
    if [part.manner for part in parts] == ["stop", "fricative"]:
        found = parts[1]._replace(manner="affricate")
    elif len(parts) == 1 and parts[0].manner:
        found = parts[0]
    else:
        return Features()
    voicing = "voiceless" if _VOICELESS & set(marked) else found.voicing
    return Features(voicing, found.manner, "dental" if _DENTAL in marked else found.place)
