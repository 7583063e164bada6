import pysubs2
import pytest

from tests.support.builders import split_entries
from tests.support.transcripts import write_silence


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        write_silence(tmp_path / "a.wav")
        (tmp_path / name).write_text(content, "utf-8", newline="")
        segments, drops = split_entries(tmp_path)
        return [(s.audio.start, s.audio.end, s.speaker, s.text) for s in segments] or drops

    return read


def vtt(*cues):
    blocks = (
        f"00:{start:06.3f} --> 00:{end:06.3f} align:start\n{text}" for start, end, text in cues
    )
    return "\n\n".join(["WEBVTT", *blocks]) + "\n"


@pytest.mark.parametrize("suffix", ["srt", "vtt", "ass", "ssa"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_format_gives_the_same_segments(read, suffix, newline):
    subtitles = pysubs2.SSAFile()
    subtitles.append(pysubs2.SSAEvent(1_000, 2_500, text=r"{\i1}Give{\i0}\Nup."))
    subtitles.append(pysubs2.SSAEvent(3_600_000, 3_601_000, text=r"Not again in\N1984"))
    assert read(f"a.{suffix}", subtitles.to_string(suffix).replace("\n", newline)) == [
        (1, 2.5, None, "Give up."),
        (3600, 3601, None, "Not again in 1984"),
    ]


def test_styling_entities_comments_and_cue_names_are_not_words(read):
    content = (
        "WEBVTT\n\nSTYLE\n::cue { color: red }\n\nintro\n00:00.5 --> 00:02.25\n"
        '{\\an8}&gt;&gt; <font color="red">We picked</font>&nbsp;<c.loud>up</c> the Q&amp;A.\n\n'
        "NOTE they gave up\nhere\n\n7f3a/12-0\n00:03.000 --> 00:04.000\n\n"
        "7f3a/13-0\n00:04.000 --> 00:05.000\n<v.loud Ann>It&#39;s <I>up</I> [SIGHS]</v>\n"
    )
    assert read("a.vtt", content) == [
        (0.5, 2.25, None, "We picked up the Q&A."),
        (4, 5, "Ann", "It's up"),
    ]


def test_a_label_holds_until_the_speaker_changes(read):
    cues = [(0, 1, "Pat Lee: he looked"), (1, 2, "and left."), (2, 3, "- we looked\n- up there")]
    assert [row[2:] for row in read("a.vtt", vtt(*cues))] == [
        ("Pat Lee", "He looked"),
        ("Pat Lee", "And left."),
        (None, "We looked. Up there"),
    ]


@pytest.mark.parametrize(
    "cues",
    [
        [
            (0, 1.99, " \nwe<00:00:00.500><c> picked</c><00:00:01.000><c> up</c>"),
            (1.99, 2, "we picked up\n "),
            (2, 3.99, "we picked up\nthe<00:00:02.500><c> box</c>"),
            (3.99, 4, "the box\n "),
            (4, 6, "the box\nthe<00:00:04.500><c> box</c>"),
        ],
        [(0, 2, "we picked up"), (2, 4, "we picked up\nthe box"), (4, 6, "the box\nthe box")],
        [
            (0, 1, "<u>we</u> picked up"),
            (1, 2, "we <u>picked up</u>"),
            (2, 3, "<u>the</u> box"),
            (3, 4, "the <u>box</u>"),
        ],
    ],
)
def test_rolling_captions_are_read_once(read, cues):
    said = [(0, 2, None, "We picked up"), (2, 4, None, "The box"), (4, 6, None, "The box")]
    assert read("a.vtt", vtt(*cues)) == said[: cues[-1][1] // 2]


def test_what_is_said_again_is_kept(read):
    assert len(read("a.vtt", vtt(*((n, n + 1, "Pick it up.") for n in range(4))))) == 4


@pytest.mark.parametrize("texts", [["we", "picked", "up"], ["we", "we picked", "we picked up"]])
def test_cues_of_one_new_word_are_joined(read, tmp_path, texts):
    cues = [(n, n + 1, text) for n, text in enumerate(texts)]
    assert read("a.vtt", vtt(*cues)) == [(0, 3, None, "We picked up")]
    assert split_entries(tmp_path)[0][0].alignment is None


def test_a_broken_time_is_not_taken_for_words(read):
    content = "1\n00:00:01,000 --> 00:00:02,000\nGive up.\n\n2\n00:00:03,000 --> soon\nNo.\n"
    [drop] = read("a.srt", content)
    assert drop.reason == "subtitles are damaged"
    assert "--> soon" in drop.detail
