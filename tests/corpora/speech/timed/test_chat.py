import pytest

from tests.support.builders import split_entries
from tests.support.transcripts import word_times, write_silence

HEAD = "@UTF8\n@Begin\n@Participants:\tCHI Target_Child, MOT Mother\n@Media:\ta, audio\n"


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        write_silence(tmp_path / "a.wav")
        body = "\n".join(lines).replace("|", "\x15")
        (tmp_path / "a.cha").write_text(f"{HEAD}{body}\n@End\n", "utf-8")
        return split_entries(tmp_path)

    return read


def test_timed_utterances_hold_what_was_said(read):
    segments, drops = read(
        "*MOT:\t&-uh <pick up> [/] pick up the fire+truck@c . [=! picks up toy] |100_2000|",
        "%com:\tchild stands up",
        "*CHI:\t+< 0is gonna [: going to] |2000_2500|",
        "\tgive xxx up +... [+ imi] |2500_3000|",
        "@Comment:\tgives up",
        "*CHI:\t0 [=! cries] . |3000_4000|",
        "*MOT:\tget up .",
    )
    assert [(s.speaker, s.text, s.audio.start, s.audio.end) for s in segments] == [
        ("MOT", "Uh pick up, pick up the fire-truck.", 0.1, 2),
        ("CHI", "Gonna give, up.", 2, 3),
    ]
    assert [drop.reason for drop in drops] == ["not speech", "utterance has no time"]


def test_word_times_are_kept(read):
    [segment], _ = read("*CHI:\tget up . |1000_2000|", "%wor:\tget |1100_1400| up |1400_1650| .")
    assert word_times(segment) == [(1.1, 1.4, "get"), (1.4, 1.65, "up")]


def test_a_file_without_times_is_cut_into_its_utterances(read):
    segments, _ = read("*MOT:\tget up .", "*CHI:\tno .")
    assert [(s.speaker, s.text, s.audio.sentence) for s in segments] == [
        ("MOT", "Get up.", 0),
        ("CHI", "No.", 1),
    ]


def test_an_indented_line_is_still_its_speakers(read):
    segments, _ = read("*MOT:\tget up . |0_900|", "  *CHI:\tno . |900_1500|")
    assert [(s.speaker, s.text) for s in segments] == [("MOT", "Get up."), ("CHI", "No.")]
