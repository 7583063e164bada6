import numpy as np
import pytest
import soundfile

from corpora.errors import UnusableError
from corpora.io.audio import MAX_SECONDS, load_audio
from corpora.records import AudioSpan
from tests.support.builders import split_entries


def tone(rate, seconds=1.0):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)


@pytest.mark.parametrize("rate", [8_000, 16_000, 44_100, 48_000])
def test_any_rate_and_stereo_give_the_same_samples(tmp_path, rate):
    soundfile.write(tmp_path / "a.WAV", np.column_stack([tone(rate)] * 2), rate, format="WAV")
    samples = load_audio(AudioSpan(str(tmp_path / "a.WAV"), 0.25, 0.75))
    assert len(samples) == 8_000
    np.testing.assert_allclose(samples[200:-200], tone(16_000)[4_200:11_800], atol=2e-3)


def test_one_channel_can_be_read_alone(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.column_stack([tone(16_000), np.zeros(16_000)]), 16_000)
    assert [load_audio(AudioSpan(str(tmp_path / "a.wav"), channel=c)).any() for c in (0, 1)] == [
        True,
        False,
    ]


def test_seeking_in_opus_equals_decoding_and_slicing(shared):
    segments, _ = split_entries(shared / "speech/gigaspeech-layout")
    span = max((segment.audio for segment in segments), key=lambda audio: audio.start)
    whole, rate = soundfile.read(span.path, dtype="float32")
    np.testing.assert_allclose(
        load_audio(span), whole[round(span.start * rate) : round(span.end * rate)], atol=1e-4
    )


@pytest.mark.parametrize(
    ("keep_bytes", "times", "reason"),
    [
        (0, (), "empty"),
        (9_000, (), "truncated"),
        (None, (0.5, 1.5), "past the end"),
        (None, (0.5, 0.52), "shorter than 400"),
        (None, (0.5, 0.2), "impossible"),
    ],
)
def test_unusable_audio_gives_its_reason(tmp_path, keep_bytes, times, reason):
    path = tmp_path / "a.wav"
    soundfile.write(path, tone(16_000), 16_000)
    path.write_bytes(path.read_bytes()[:keep_bytes])
    with pytest.raises(UnusableError, match=reason):
        load_audio(AudioSpan(str(path), *times))


def test_missing_and_overlong_audio_are_refused(tmp_path):
    with pytest.raises(UnusableError, match="missing"):
        load_audio(AudioSpan(str(tmp_path / "a.flac")))
    soundfile.write(tmp_path / "a.flac", np.zeros(8_000 * (MAX_SECONDS + 1)), 8_000)
    with pytest.raises(UnusableError, match="limit of 600 s"):
        load_audio(AudioSpan(str(tmp_path / "a.flac")))
