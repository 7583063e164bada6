import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.errors import InputError
from corpora.io.tiers import Interval
from corpora.language.conventions.casing import sentence_case
from corpora.language.conventions.numerals import SPELLED
from corpora.language.lemmas import verb_lemma
from corpora.language.sentences import split_sentences
from corpora.language.sounds.spelling import readings, spoken_form
from corpora.language.tagger import locate_tagger
from corpora.language.tagging import tag_texts
from corpora.language.transcripts import clean_transcript
from corpora.language.transcripts.interruptions import follows_hesitation
from corpora.language.transcripts.matching import match_to_transcript
from corpora.language.words import fold, occurrences, word_spans, words_of
from corpora.opening import open_corpus
from corpora.records import ReadOptions, Segment

mixed = st.text("我们喜欢𠮷のカภาษ่ IİıiẞßŉjΣ1.,-'。?", max_size=30)  # noqa: RUF001


@given(mixed, st.sampled_from(["en", "tr", "nl", "zh"]))
def test_no_character_moves_or_is_lost(text, language):
    assert len(fold(text, language)) == len(sentence_case(text, language)) == len(text)
    spans = word_spans(text)
    assert word_spans(fold(text, language)) == spans
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges)
    assert [*filter(str.isalnum, "".join(words_of(text)))] == [*filter(str.isalnum, text)]
    assert "".join("".join(split_sentences(text, language)).split()) == "".join(text.split())


def test_scripts_without_spaces_are_split_into_words():
    assert words_of("𠮷。我们喜欢iPhone, up-to-date") == [
        "𠮷",
        "我们",
        "喜欢",
        "iPhone",
        "up-to-date",
    ]
    assert words_of("ภาษาไทยง่าย") == ["ภาษา", "ไทย", "ง่าย"]
    assert list(occurrences("我们喜欢音乐", "音乐")) == [((4, 6), (2, 4))]
    assert not list(occurrences("我们喜欢音乐", "音"))


@pytest.mark.parametrize(
    ("language", "raw", "clean"),
    [
        ("de", "[Lachen] Er kennt (lacht) mein' Hund", "Er kennt, mein' Hund"),
        ("nl", "'s avonds eet ik. ijs!", "'s Avonds eet ik. IJs!"),
        ("tr", "İYİ IŞIK. İSTANBUL", "İyi ışık. İstanbul"),  # noqa: RUF001
        ("it", "vedo i cani", "Vedo i cani"),
        ("zh", "我看NBA", "我看NBA"),
        ("en", "AND I WAS MAKIN' UP", "And I was making up"),
    ],
)
def test_a_transcript_is_cleaned_as_its_language_is_written(language, raw, clean):
    assert clean_transcript(raw, language) == clean


@pytest.mark.parametrize(
    "files",
    [
        {"m.csv": "audio,text\na.wav,het ijs. ijs"},
        {"a.txt": "het ijs. ijs"},
        {"a.nl.srt": "1\n00:00:00,000 --> 00:00:01,000\nhet ijs. ijs"},
        {"a.cha": "@UTF8\n@Begin\n*CHI:\thet ijs . ijs\n@End"},
        {"wav.scp": "a a.wav", "text": "a het ijs. ijs"},
        {"1-2.trans.txt": "1-2-3 HET IJS. IJS"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_every_layout_reads_in_the_language(tmp_path, files):
    for name, content in {"a.wav": "", **files}.items():
        (tmp_path / name).write_text(content)
    entries = open_corpus(str(tmp_path), ReadOptions(language="nl")).entries()
    read = [(entry.text, entry.language) for entry in entries if isinstance(entry, Segment)]
    assert read == [("Het ijs. IJs", "nl")]


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("de", ["Er kam am 3. Mai, z. B. mit Dr. Ott.", "„Wer?“ fragte sie.", "»Geh.«", "Gut."]),
        ("zh", ["你好。", "他说“走吧。”", "我们走了"]),
        ("hi", ["यह है।", "वह है।"]),
    ],
)
def test_sentences_end_as_the_language_ends_them(language, sentences):
    text = ("" if language == "zh" else " ").join(sentences)
    assert list(split_sentences(text, language)) == sentences


@pytest.mark.parametrize(
    ("language", "word", "spoken"),
    [
        ("de", "1984", "neunzehnhundertvierundachtzig"),
        ("de", "3,5%", "drei komma fünf prozent"),
        ("de", "1.000", "eintausend"),
        ("de", "Straße", "straße"),
        ("nl", "€5", "vijf euro"),
        ("fr", "80", "quatre vingts"),
        ("tr", "5%", "yüzde beş"),
        ("zh", "3", "三"),
        ("yo", "12", "12"),
    ],
)
def test_numbers_are_said_in_the_language(language, word, spoken):
    assert " ".join(spoken_form(word, language)) == spoken


def test_no_number_is_said_in_english_for_want_of_rules():
    assert not [code for code in SPELLED if ("eleven",) in readings("11", code)]


def test_imported_times_match_spelled_numbers_and_either_s():
    times = [Interval(n, n + 1, word) for n, word in enumerate(["am", "dritten", "STRASSENFEST"])]
    alignment = match_to_transcript("Am 3. Straßenfest", times, 3, "de")
    assert [word.start for word in alignment.words] == [0, 1, 2]


@pytest.mark.parametrize(
    ("language", "word", "is_hesitation"),
    [("en", "um", True), ("de", "um", False), ("nl", "er", False), ("de", "ähm", True)],
)
def test_one_languages_hesitation_is_anothers_word(language, word, is_hesitation):
    assert follows_hesitation(f"{word} auf", len(word) + 1, language) == is_hesitation


@pytest.mark.slow
def test_german_nouns_and_lemmas_come_from_a_dictionary():
    shouted = "WIR ESSEN DAS GUTE ESSEN AUF DER STRASSE"
    assert clean_transcript(shouted, "de") == "Wir essen das gute Essen auf der Straße"
    assert clean_transcript("dass er mein' hund kennt", "de") == "Dass er mein' Hund kennt"
    assert {verb_lemma(word, "de") for word in ("Gab", "gibt", "gegeben")} == {"geben"}
    assert verb_lemma("Makes", "yo") == "makes"


@pytest.mark.online
@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_german_prepositions_are_told_from_particles(case):
    text = case("Er wartet auf den Bus und hört nicht auf.")
    [tagged] = tag_texts([text], locate_tagger(None, "de"), lambda _: True)
    uses = [span for span, _ in occurrences(fold(text), "auf")]
    assert [*map(tagged.is_preposition, uses)] == [True, False]
    assert tagged.part_of_speech((18, 21)) == "NOUN"


def test_a_tagger_for_another_language_or_for_none_is_refused(tmp_path):
    (tmp_path / "config.cfg").touch()
    (tmp_path / "meta.json").write_text(json.dumps({"lang": "en"}))
    with pytest.raises(InputError, match="is for English, and --language is German"):
        locate_tagger(str(tmp_path), "de")
    with pytest.raises(InputError, match="no default tagger for Yoruba"):
        locate_tagger(None, "yo")
