# ruff: noqa: RUF001

import pytest

from corpora.errors import InputError
from corpora.language.sounds.phonology import features_of
from corpora.language.sounds.pronunciations import FRICATIVES, NASALS, PHONE_SET, VOWELS


def test_every_phone_of_the_aligner_has_its_features():
    found = dict(zip(PHONE_SET, features_of(PHONE_SET), strict=True))
    for manner, phones in {"vowel": VOWELS, "fricative": FRICATIVES, "nasal": NASALS}.items():
        assert {phone for phone in found if found[phone].manner == manner} == set(phones)
    voiceless = {phone for phone in found if found[phone].voicing == "voiceless"}
    assert voiceless == {"P", "T", "K", "CH", "F", "TH", "S", "SH", "HH"}
    assert {phone for phone in found if found[phone].place == "velar"} == {"K", "G", "NG"}
    assert all(found[phone].place for phone in set(PHONE_SET) - set(VOWELS))


def test_ipa_and_lower_case_arpabet_say_the_same():
    ipa = ["t͡ʃ", "ʤ", "pʰ", "ɡ", "aj", "iː", "ˈɛ̃", "n̩", "j", "ɹ", "s"]
    arpabet = ["ch", "jh", "p", "g", "ay", "iy1", "eh", "en", "y", "r", "s"]
    assert features_of(ipa) == features_of(arpabet)
    assert features_of(["y", "ç", "d̪̥"]) == [
        (None, "vowel", None),
        ("voiceless", "fricative", "palatal"),
        ("voiceless", "stop", "dental"),
    ]


def test_another_alphabet_is_refused():
    with pytest.raises(InputError, match="ARPAbet or IPA"):
        features_of(["D", "@", "S", "I", "p", "s", "{", "N", "k"])
