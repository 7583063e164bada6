import json

import numpy as np
import pytest
import soundfile

from corpora.errors import InputError
from corpora.records import AudioSpan
from tests.support.builders import split_entries
from tests.support.workbooks import write_workbook


@pytest.fixture(autouse=True)
def wav(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros((16_000, 2)), 16_000)
    return str(tmp_path / "a.wav")


@pytest.fixture
def read(tmp_path):
    def read(content, **columns):
        (tmp_path / "m.csv").write_text(content)
        return split_entries(tmp_path / "m.csv", columns=columns)

    return read


ROW = {"id": "007", "text": "Give up.", "offset": 0.25, "duration": 0.5, "speaker": "NA"}
TABBED = (
    "id\tpath\tsentence\tonset\toffset\tspeaker\n007\t.\\a.wav\tGive up.\t00:00.25\t0:00:00,75\tNA"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.csv", "id,audio,text,start,end,speaker\n007,a.wav,Give up.,0.25,0.75,NA\n"),
        (
            "m.csv",
            "Day 1\n\nID;File Name;Text;Start;Duration;Speaker\n007;a.wav;Give up.;0,25;0,5;NA",
        ),
        ("m.tsv", TABBED),
        ("m.txt", TABBED),
        ("m.jsonl", json.dumps({**ROW, "audio_filepath": "a.wav"})),
        ("m.json", json.dumps([{**ROW, "audio": {"path": "a.wav"}}], indent=2)),
        ("m.xlsx", [["Clip", *ROW], ["a.wav", *ROW.values()]]),
    ],
)
def test_every_format_gives_the_same_segment(tmp_path, wav, name, content):
    if name.endswith(".xlsx"):
        write_workbook(tmp_path / name, data=content)
    else:
        (tmp_path / name).write_text(content)
    for path in (tmp_path, tmp_path / name):
        [segment], drops = split_entries(path)
        assert (segment.id, segment.text, segment.speaker, drops) == ("007", "Give up.", "NA", [])
        assert segment.audio == AudioSpan(wav, 0.25, 0.75)


@pytest.mark.parametrize(
    ("names", "first", "second"),
    [
        ("tmin;tmax", "0;1.686", "1.686;3.384"),
        ("start (s);end (s)", "0;1,686", "1,686;3,384"),
        ("startTime;endTime", "0;1.686", "1.686;3.384"),
        ("start_ms;End [ms]", "0;1686", "1686;3384"),
        ("Begin Time - ss.msec;End Time - ss.msec", "0;1.686", "1.686;3.384"),
        ("Begin Time - msec;Duration - msec", "0;1686", "1686;1698"),
    ],
)
def test_times_are_found_under_their_usual_names(read, names, first, second):
    segments, _ = read(f"file;text;{names}\na.wav;One;{first}\na.wav;Two;{second}\n")
    times = [time for s in segments for time in (s.audio.start, s.audio.end)]
    assert times == pytest.approx([0, 1.686, 1.686, 3.384])


def test_rows_that_share_a_file_are_never_read_from_all_of_it(read):
    table = "file,text,from,to\na.wav,One,0,0.5\na.wav,Two,0.5,1\n"
    with pytest.raises(InputError, match=r"lines 2 and 3, share the file .*'from' or 'to'"):
        read(table)
    with pytest.raises(InputError, match="no column gives their end times"):
        read(table, start="from")
    assert [s.audio.end for s in read(table, start="from", end="to")[0]] == [0.5, 1]
    [segment], drops = read("file,text,start,end\na.wav,One,,\n" + "a.wav,Two,0.5,1\n" * 2)
    assert segment.text == "Two"
    assert [drop.reason.split()[-1] for drop in drops] == ["time", "twice"]


@pytest.mark.parametrize("channels", [("0", "1"), ("1", "2"), ("A", "B"), ("left", "Right")])
def test_channels_are_read_however_they_are_counted(read, channels):
    segments, _ = read("file,text,channel\na.wav,One,{}\na.wav,Two,{}\n".format(*channels))
    assert [(s.id, s.audio.channel) for s in segments] == [("a-c0", 0), ("a-c1", 1)]


def test_a_doubtful_channel_is_refused_and_a_broadcaster_is_none(read):
    with pytest.raises(InputError, match="counted from 0 or from 1"):
        read("file,text,channel\na.wav,One,1\n")
    [segment], _ = read("file,text,channel\na.wav,One,BBC\n")
    assert (segment.audio.channel, segment.attributes) == (None, {"channel": "BBC"})


def test_a_consonant_is_no_time(read, wav):
    [segment], _ = read("file,text,onset,stop\na.wav,Pick,p,k\n")
    assert (segment.audio, segment.attributes) == (AudioSpan(wav), {"onset": "p", "stop": "k"})


def test_columns_are_announced_can_be_chosen_and_are_kept(read, wav, caplog):
    caplog.set_level("INFO", "corpora")
    table = "Noisy,Clean,Said,Word Onset,onset,duration\nb.wav,a.wav,Give up.,0.1,0.2,0.5\n"
    [segment], _ = read(table, audio="Clean", text="Said", start="")
    assert segment.audio == AudioSpan(wav)
    assert (segment.attributes["noisy"], segment.attributes["word_onset"]) == ("b.wav", "0.1")
    assert "m.csv: audio from 'Clean', text from 'Said'." in caplog.text
    with pytest.raises(InputError, match="no column 'Wav' to take for audio"):
        read(table, audio="Wav")


def test_only_a_column_of_distinct_values_gives_the_ids(read):
    rows = "a.wav,One,x\nb.wav,Two,x\n"
    assert [s.id for s in read("file,text,segment\n" + rows)[0]] == ["a", "b"]
    assert [s.id for s in read("file,text,segment\n" + rows[:-2] + "y")[0]] == ["x", "y"]
    with pytest.raises(InputError, match="line 3: the id 'x' in 'ID'"):
        read("file,text,ID\n" + rows)


@pytest.mark.parametrize("root", ["/data/", "/mnt/old/corpus/", "C:\\Users\\Ann\\", "~/"])
def test_names_tell_nothing_of_where_the_corpus_lies(read, root):
    segments, _ = read(f"file,text\n{root}ann/a.wav,One\n{root}bob/a.wav,Two\n")
    assert [(s.id, s.recording) for s in segments] == [("ann/a", "ann/a"), ("bob/a", "bob/a")]
    [segment], _ = read(f"file,text,id,recording\na.wav,One,{root}u1,{root}r1\n")
    assert (segment.id, segment.recording) == ("u1", "r1")


def test_audio_in_the_folder_that_no_row_names_is_accounted_for(tmp_path, read):
    (tmp_path / "b.m4a").touch()
    assert not read("file,text\n./a.wav,One\n")[1]
    [drop] = split_entries(tmp_path)[1]
    assert (drop.id, drop.reason) == ("b.m4a", "audio file is not listed by the corpus")
