import json
from collections import Counter

import numpy as np
import pytest
import soundfile

from corpora.errors import InputError
from corpora.opening import SAMPLE_FOLDER, open_corpus
from corpora.records import AudioSpan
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
    (tmp_path / "GigaSpeech.json").write_text('{"audios": ' + "[" * 500_000)
    with pytest.raises(InputError, match="nested more deeply"):
        split_entries(tmp_path)


def test_the_sample_is_small_and_says_what_it_is():
    assert sum(file.stat().st_size for file in SAMPLE_FOLDER.rglob("*")) < 4_000_000
    assert "Synthetic" in json.loads((SAMPLE_FOLDER / "GigaSpeech.json").read_text())["description"]


def test_librispeech_and_a_folder_of_audio(shared):
    segments, drops = split_entries(shared / "speech/librispeech")
    assert (len(segments), drops) == (24, [])
    assert (segments[0].recording, segments[0].speaker) == ("1462-170142", "1462")
    segments, _ = split_entries(shared / "speech/folder-48k-stereo")
    assert [segment.text for segment in segments][-1] == "Won't you draw up, gentlemen."


def test_audio_that_librispeech_does_not_list_is_accounted_for(tmp_path):
    (tmp_path / "1-2.trans.txt").write_text("1-2-0\tGIVE UP\n")
    for name in ("1-2-0.flac", "1-2-1.flac"):
        (tmp_path / name).touch()
    [segment], [drop] = split_entries(tmp_path)
    assert (segment.text, drop.id) == ("Give up", "1-2-1.flac")


def test_common_voice(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "validated.tsv").write_text(
        'client_id\tpath\tsentence\tsegment\nabc\tx.mp3\t"Give up, he said.\tBenchmark\n'
    )
    (tmp_path / "dev.tsv").write_text("client_id\tpath\tsentence\nabc\ty.mp3\tNever.\n")
    [segment], _ = split_entries(tmp_path)
    assert (segment.id, segment.text, segment.speaker) == ("x", '"Give up, he said.', "abc")
    assert segment.attributes == {"segment": "Benchmark"}
    assert segment.audio.path == str(tmp_path / "clips/x.mp3")
    assert split_entries(tmp_path, split="dev")[0][0].text == "Never."


def test_spontaneous_common_voice(tmp_path):
    (tmp_path / "audios").mkdir()
    (tmp_path / "ss-corpus-en.tsv").write_text(
        "client_id\taudio_id\taudio_file\tduration_ms\tprompt\ttranscription\tsplit\n"
        "a\t1\tx.mp3\t900\tWhy?\tI gave up.\ttrain\nb\t2\ty.mp3\t800\tWho?\tNot me.\tdev\n"
    )
    assert [s.text for s in split_entries(tmp_path)[0]] == ["I gave up.", "Not me."]
    [segment], [drop] = split_entries(tmp_path, split="dev")
    assert segment.audio == AudioSpan(str(tmp_path / "audios/y.mp3"))
    assert drop.reason == "not in split dev"


def test_an_unknown_folder_says_what_it_holds_and_what_would_work(tmp_path, wav):
    with pytest.raises(InputError, match=r"Found: 1 \.wav\. What works: GigaSpeech"):
        open_corpus(str(tmp_path))
    with pytest.raises(InputError, match="no corpus at"):
        open_corpus(str(tmp_path / "absent"))
