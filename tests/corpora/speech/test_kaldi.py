import pytest

from corpora.errors import UnusableError
from corpora.records import AudioSpan
from corpora.speech.pipelines import source_of
from tests.support.builders import split_entries


def test_a_kaldi_folder_is_read_and_no_command_is_run(tmp_path):
    wav = str(tmp_path / "a.wav")
    (tmp_path / "a.wav").touch()
    (tmp_path / "data").mkdir()
    files = {
        "wav.scp": "r1 a.wav\nr2 touch ran |\nr3 sph2pipe -f wav -c 2 a.wav |\nr4 b.wav\n",
        "segments": "u1 r1 0.1 0.5\nu2 r2 0 1\nu3 r1 0.5 -1 1\nu5 r3 0 1\n",
        "text": "u1 GIVE UP\nu2 NO\n\nu3\tYES\nu4 LOST\nu5 RIGHT\n",
        "utt2spk": "u1 007\n",
    }
    for name, content in files.items():
        (tmp_path / "data" / name).write_text(content)
    segments, drops = split_entries(tmp_path / "data")
    assert [(s.audio, s.speaker) for s in segments] == [
        (AudioSpan(wav, 0.1, 0.5), "007"),
        (AudioSpan(wav, 0.5, None, 1), None),
        (AudioSpan(wav, 0, 1, 1), None),
    ]
    assert [drop.id for drop in drops] == ["u2", "u4", "r4"]
    assert not (tmp_path / "ran").exists()


def test_synthesised_audio_is_dropped(shared):
    segments, drops = split_entries(shared / "formats/kaldi/mini_librispeech")
    assert (segments, ["never run" in drop.reason for drop in drops]) == ([], [True] * 38)


@pytest.mark.parametrize(
    ("command", "file", "channel"),
    [
        ("ffmpeg -i a.opus -ar 16000 -f wav pipe:1 |", "a.opus", None),
        ("ffmpeg -v 8 -i 'my a.mp4' -vn -ac 1 -f wav - 2>/dev/null|", "my a.mp4", None),
        ('ffmpeg -i a.wav -af "pan=mono|c0=c1" -f wav - |', "a.wav", 1),
        ("ffmpeg -threads 1 -i a.wav -map_channel 0.0.0 -f wav pipe:1", "a.wav", 0),
        ("flac -c -d -s /x/a.flac |", "/x/a.flac", None),
        ("sox a.mp3 -r 16k -b 16 -c 1 -t wav - |", "a.mp3", None),
        ("sox -t wav a.wav -t wav - remix 2 |", "a.wav", 1),
        ("/opt/sph2pipe -f wav -p -c 1 a.sph | sox -t wav - -r 16000 -t wav - |", "a.sph", 0),
    ],
)
def test_a_command_that_only_converts_names_its_file(command, file, channel):
    assert source_of(command) == (file, channel)


@pytest.mark.parametrize(
    "command",
    [
        "sox a.wav -t wav - speed 0.9 |",
        "sox a.wav -t wav - trim 1 2 |",
        "sox -r 8000 a.wav -t wav - |",
        "sox -m a.wav b.wav -t wav - |",
        "sox a.wav b.wav -t wav - |",
        "ffmpeg -ss 3 -i a.wav -f wav - |",
        "ffmpeg -i a.wav -af atempo=2 -f wav - |",
        "flac -cd --skip=100 a.flac |",
        "sph2pipe -t 1:2 a.sph |",
        "flac -cds a.flac | wav-reverberate - - |",
        "cat a.wav; cat b.wav |",
        "cat 'a.wav |",
        "|",
    ],
)
def test_a_command_that_may_change_the_audio_is_refused(command):
    with pytest.raises(UnusableError, match="never run"):
        source_of(command)
