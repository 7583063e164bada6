import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
import textgrid
from hypothesis import given
from hypothesis import strategies as st

from corpora.alignment import Alignment, Timed
from corpora.errors import InputError, UnusableError
from corpora.io.textgrids import Interval, choose_tier, read_tiers
from corpora.language.words import word_spans
from corpora.records import AudioSpan, Segment
from speechprobe.align.export import format_textgrid, write_textgrids
from speechprobe.align.imported import ImportedTimes, match_to_transcript
from tests.conftest import require

TEXT = "She’s gone up, 780 times."
WORDS = [
    Timed(*span, round(0.58 + 0.3 * i, 3), round(0.857 + 0.3 * i, 3))
    for i, span in enumerate(word_spans(TEXT))
]
SEGMENT = Segment("../a/b", "r", TEXT, AudioSpan("r.wav", 10, 13))


def aligned(words):
    return replace(SEGMENT, alignment=Alignment(3.0, {"words": words}))


def imported(path, segment=SEGMENT):
    return match_to_transcript(segment.text, ImportedTimes(path).intervals(segment), 3.0).words


def test_every_public_file_opens_and_agrees_with_the_textgrid_library(shared):
    files = [*shared.glob("formats/textgrid/*/*.TextGrid"), *shared.glob("reading/**/*.TextGrid")]
    assert len(files) == 48
    compared = 0
    for file in files:
        ours = read_tiers(file)
        try:
            theirs = [
                tier
                for tier in textgrid.TextGrid.fromFile(str(file))
                if isinstance(tier, textgrid.IntervalTier)
            ]
        except Exception:  # noqa: BLE001
            continue
        compared += 1
        for own, other in zip(ours, theirs, strict=True):
            marks = [(i.minTime, " ".join(i.mark.split())) for i in other]
            assert all(
                (pytest.approx(i.start, abs=1e-4), i.text) in marks for i in own.intervals[:20]
            ), file
    assert compared >= 36


def test_several_candidate_tiers_are_listed(shared):
    path = shared / "formats/textgrid/mfa/michaelandsickmichael.TextGrid"
    with pytest.raises(InputError, match=r"several tiers.*--tier: 'michael', 'sickmichael'"):
        choose_tier(path)
    assert choose_tier(path, "Michael").name == "michael"


@given(
    st.lists(st.text('a"= 1!é[', min_size=1).map(lambda text: f"x{text}x"), min_size=1, max_size=6),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_any_label_survives_writing_and_reading(labels, encoding):
    text, words = "", []
    for index, label in enumerate(labels):
        words.append(Timed(len(text), len(text + label), index + 0.25, index + 1.0))
        text += label
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a").write_text(format_textgrid(text, words, len(labels)), encoding)
        intervals = choose_tier(Path(folder, "a")).intervals
    assert intervals == [
        Interval(w.start, w.end, " ".join(label.split()))
        for w, label in zip(words, labels, strict=True)
    ]


def test_praat_opens_ours_and_its_copies_give_the_same_times(tmp_path):
    require(shutil.which("praat"), "Praat")
    write_textgrids([aligned(WORDS)], tmp_path / "ours", tmp_path / "register.json")
    [ours] = (tmp_path / "ours").iterdir()
    assert imported(ours.parent) == WORDS
    for form in ("text", "short text"):
        (tmp_path / form).mkdir()
        script = f'Read from file: "{ours}"\nSave as {form} file: "{tmp_path / form / ours.name}"\n'
        (tmp_path / "copy.praat").write_text(script)
        subprocess.run(["praat", "--no-pref-files", "--run", "copy.praat"], check=True)
        assert imported(tmp_path / form) == WORDS


def test_an_edited_textgrid_is_never_overwritten(tmp_path):
    folder, register = tmp_path / "grids", tmp_path / "register.json"
    write_textgrids([aligned(WORDS[:2])], folder, register)
    assert write_textgrids([aligned(WORDS)], folder, register) == []
    [file] = folder.iterdir()
    file.write_text(file.read_text("utf-8").replace("0.58", "0.5"), "utf-8")
    assert write_textgrids([aligned(WORDS)], folder, register) == [file]
    assert imported(folder)[0].start == 0.5


def test_a_recordings_times_are_moved_to_the_segment_and_none_is_guessed(tmp_path):
    spoken = ["x", "she", "'s", "<unk>", "UP", "seven", "hundred", "eighty", "times"]
    lines = [f"r 1 {9.75 + 0.25 * n} 0.25 {word} 0.9\n" for n, word in enumerate(spoken)]
    (tmp_path / "all.ctm").write_text(";; a comment\n" + "".join(lines))
    found = {
        TEXT[w.char_start : w.char_end]: (w.start, w.end) for w in imported(tmp_path / "all.ctm")
    }
    assert found == {"She’s": (0, 0.5), "up": (0.75, 1), "780": (1, 1.75), "times": (1.75, 2)}


@pytest.mark.parametrize(
    ("intervals", "reason"),
    [
        ([Interval(0, 1, "other"), Interval(1, 2, "words")], "not the transcript's"),
        ([Interval(10, 11, "give"), Interval(11, 12, "up")], "outside the segment"),
        ([Interval(0, 1, "give"), Interval(0.5, 2, "up")], "overlap"),
    ],
)
def test_wrong_imported_times_are_refused(intervals, reason):
    with pytest.raises(UnusableError, match=reason):
        match_to_transcript("Give up.", intervals, 3.0)


def test_times_of_another_speaker_or_channel_are_not_taken(tmp_path):
    (tmp_path / "first").mkdir()
    (tmp_path / "first/001.TextGrid").write_text(format_textgrid(TEXT, WORDS, 3.0), "utf-8")
    (tmp_path / "call.ctm").write_text("call A 0 1 yes\ncall B 0.5 1 no\n")
    times = ImportedTimes(tmp_path)
    own, other = (
        Segment("x", "x", TEXT, AudioSpan(f"{who}/001.wav")) for who in ("first", "second")
    )
    assert len(times.intervals(own, is_stem_shared=True)) == len(WORDS)
    with pytest.raises(UnusableError, match="no imported times"):
        times.intervals(other, is_stem_shared=True)
    call = Segment("x", "call", "No.", AudioSpan("call.wav", channel=1))
    assert times.intervals(call) == [Interval(0.5, 1.5, "no")]
