import json
from collections import Counter

import numpy as np
import pytest
import soundfile

from corpora.alignment import Timed
from corpora.errors import InputError
from corpora.language.words import word_spans
from corpora.opening import SAMPLE_FOLDER, open_corpus
from corpora.records import AudioSpan
from speechprobe.align.export import format_textgrid
from tests.support.builders import split_entries


@pytest.fixture
def wav(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(16_000), 16_000)
    return str(tmp_path / "a.wav")


def test_gigaspeech(shared):
    segments, drops = split_entries(shared / "speech/gigaspeech-layout")
    assert (len(segments), Counter(drop.reason for drop in drops)) == (553, {"not speech": 6})
    assert {segment.speaker for segment in segments} == {None}
    assert segments[0].text.startswith("He shivered as he glanced")
    assert (segments[0].audio.start, segments[0].audio.end) == (1.0, 14.74)
    segments, drops = split_entries(
        shared / "speech/gigaspeech-layout/GigaSpeech.json", subset="xs"
    )
    assert len(segments) + sum(drop.reason == "not speech" for drop in drops) in range(162, 169)
    assert len(segments) + len(drops) == 559


def test_a_cut_off_gigaspeech_manifest_and_a_wrong_subset_are_named(tmp_path):
    (tmp_path / "GigaSpeech.json").write_bytes(
        (SAMPLE_FOLDER / "GigaSpeech.json").read_bytes()[:9_000]
    )
    with pytest.raises(InputError, match="not a whole GigaSpeech manifest"):
        split_entries(tmp_path)
    with pytest.raises(InputError, match="Choose from XS"):
        split_entries(tmp_path, subset="huge")


def test_the_sample_is_small_and_says_what_it_is():
    assert sum(file.stat().st_size for file in SAMPLE_FOLDER.rglob("*")) < 4_000_000
    assert "Synthetic" in json.loads((SAMPLE_FOLDER / "GigaSpeech.json").read_text())["description"]


def test_librispeech_and_a_folder_of_audio(shared):
    segments, drops = split_entries(shared / "speech/librispeech")
    assert (len(segments), drops) == (24, [])
    assert (segments[0].recording, segments[0].speaker) == ("1462-170142", "1462")
    segments, _ = split_entries(shared / "speech/folder-48k-stereo")
    assert [segment.text for segment in segments][-1] == "Won't you draw up, gentlemen."


def test_kaldi_commands_are_never_run(tmp_path, wav, shared):
    (tmp_path / "data").mkdir()
    files = {
        "wav.scp": "r1 a.wav\nr2 touch ran |\n",
        "segments": "u1 r1 0.1 0.5\nu2 r2 0 1\nu3 r1 0.5 -1\n",
        "text": "u1 GIVE UP\nu2 NO\n\nu3\tYES\nu4 LOST\n",
        "utt2spk": "u1 007\n",
    }
    for name, content in files.items():
        (tmp_path / "data" / name).write_text(content)
    segments, drops = split_entries(tmp_path / "data")
    assert [(s.audio, s.speaker) for s in segments] == [
        (AudioSpan(wav, 0.1, 0.5), "007"),
        (AudioSpan(wav, 0.5), None),
    ]
    assert [drop.id for drop in drops] == ["u2", "u4"]
    assert not (tmp_path / "ran").exists()
    segments, drops = split_entries(shared / "formats/kaldi/mini_librispeech")
    assert not segments
    assert all("never run" in drop.reason for drop in drops)


def test_lhotse(shared, tmp_path, wav):
    [segment], _ = split_entries(shared / "formats/lhotse/libri/cuts.json")
    assert (segment.text, segment.speaker, segment.audio.end) == (
        "Example of text",
        "libri-spk1",
        10,
    )
    [segment], drops = split_entries(shared / "formats/lhotse/supervision.json")
    assert (segment.audio.start, len(drops)) == (0.1, 3)
    assert not split_entries(shared / "formats/lhotse/mini_librispeech/lhotse")[0]

    recording = {"id": "r", "sources": [{"type": "file", "channels": [0, 1], "source": "a.wav"}]}
    row = {"id": "s", "start": 0.25, "duration": 0.25, "channel": 1, "text": "up"}
    (tmp_path / "cuts.jsonl").write_text(
        json.dumps({"id": "c", "start": 0.5, "recording": recording, "supervisions": [row]})
    )
    assert split_entries(tmp_path)[0][0].audio == AudioSpan(wav, 0.75, 1.0, 1)


def test_common_voice(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "validated.tsv").write_text(
        'client_id\tpath\tsentence\nabc\tx.mp3\t"Give up, he said.\n'
    )
    (tmp_path / "dev.tsv").write_text("client_id\tpath\tsentence\nabc\ty.mp3\tNever.\n")
    [segment], _ = split_entries(tmp_path)
    assert (segment.text, segment.speaker) == ('"Give up, he said.', "abc")
    assert segment.audio.path == str(tmp_path / "clips/x.mp3")
    assert split_entries(tmp_path, split="dev")[0][0].text == "Never."


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.csv", "id,audio,text,start,end,speaker\n007,a.wav,Give up.,0.25,0.75,NA\n"),
        (
            "m.csv",
            (
                "Session 1\n\nID;File Name;Transcript;Start;Duration;Speaker\n007;a.wav;Give"
                " up.;0,25;0,5;NA\n;;;;;\n"
            ),
        ),
        (
            "m.tsv",
            (
                "id\tpath\tsentence\tonset\toffset\tspeaker\n007\t.\\a.wav\tGive"
                " up.\t00:00.25\t0:00:00,75\tNA\n"
            ),
        ),
        (
            "m.jsonl",
            (
                '{"id": "007", "audio_filepath": "a.wav", "text": "Give up.", "offset": 0.25,'
                ' "duration": 0.5, "speaker": "NA"}\n'
            ),
        ),
    ],
)
def test_manifests(tmp_path, wav, name, content):
    (tmp_path / name).write_text(content)
    for path in (tmp_path, tmp_path / name):
        [segment], _ = split_entries(path)
        assert (segment.id, segment.text, segment.speaker) == ("007", "Give up.", "NA")
        assert segment.audio == AudioSpan(wav, 0.25, 0.75)


def test_subtitles_cut_a_recording(tmp_path, wav):
    (tmp_path / "a.srt").write_text(
        "1\n00:00:01,000 --> 00:00:02,500\n<i>Give</i>\nup.\n\n2\n01:00:00,000 -->"
        " 01:00:01,000\nNever again.\n"
    )
    segments, _ = split_entries(tmp_path)
    assert [(s.text, s.audio.start, s.audio.end) for s in segments] == [
        ("Give up.", 1, 2.5),
        ("Never again.", 3600, 3601),
    ]


def test_a_word_tier_is_cut_at_pauses_and_loses_no_word(tmp_path, wav):
    text = " ".join(f"W{n}x" for n in range(200))
    starts = [0.4 * n + n // 40 for n in range(200)]
    words = [
        Timed(*span, round(t, 2), round(t + 0.3, 2))
        for span, t in zip(word_spans(text), starts, strict=True)
    ]
    (tmp_path / "a.TextGrid").write_text(format_textgrid(text, words, 90))
    segments, _ = split_entries(tmp_path)
    assert " ".join(segment.text for segment in segments) == text
    assert [len(segment.text.split()) for segment in segments] == [40] * 5


def test_an_unknown_folder_says_what_it_holds_and_what_would_work(tmp_path, wav):
    with pytest.raises(InputError, match=r"Found: 1 \.wav\. What works: GigaSpeech"):
        open_corpus(str(tmp_path))
    with pytest.raises(InputError, match="no corpus at"):
        open_corpus(str(tmp_path / "absent"))
