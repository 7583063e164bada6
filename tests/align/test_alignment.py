from importlib.util import find_spec
from itertools import pairwise

import librosa
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.alignment import compare
from benchmarks.reference import read_references
from corpora.errors import UnusableError
from corpora.io.audio import load_audio
from corpora.records import AudioSpan
from speechprobe.align import ctc
from speechprobe.align.aligner import CtcAligner
from speechprobe.align.boundaries import SHORTEST_WORD, put_in_order
from speechprobe.models.sources import ALIGNER_MODEL
from tests.support.builders import hub_folder, sample_segments, split_entries

TEXT = "The sun came up at five."


@pytest.fixture(scope="module")
def aligner():
    return CtcAligner(hub_folder(ALIGNER_MODEL))


@pytest.fixture(scope="module")
def samples():
    return load_audio(sample_segments()[TEXT].audio)


def times(words):
    return np.array([(word.start, word.end) for word in words.words])


@pytest.mark.slow
@pytest.mark.parametrize(("snr", "limit_ms"), [(None, 20), (10, 30)])
def test_boundaries_on_held_out_voices(shared, aligner, snr, limit_ms):
    held_out = [
        reference
        for reference in read_references(shared)
        if reference.held_out and "up" in reference.words
    ]
    for row in compare({"ctc": aligner}, sorted(held_out, key=lambda r: len(r.words))[:10], snr):
        assert row["refused"] == 0
        assert row["error_ms"] <= limit_ms


def test_a_stereo_copy_at_another_rate_gets_the_same_times(shared, aligner, tmp_path):
    segment = min(
        split_entries(shared / "speech/librispeech")[0], key=lambda segment: len(segment.text)
    )
    original = load_audio(segment.audio)
    copy = librosa.resample(original, orig_sr=16_000, target_sr=44_100)
    soundfile.write(tmp_path / "copy.wav", np.column_stack([copy, 0.5 * copy]), 44_100)
    again = aligner.align(segment.text, load_audio(AudioSpan(str(tmp_path / "copy.wav"))))
    np.testing.assert_allclose(
        times(again), times(aligner.align(segment.text, original)), atol=0.02
    )


def test_numbers_keep_their_span_and_marks_are_no_words(aligner, samples):
    text = "The sun came up ? at 5."
    words = aligner.align(text, samples)
    assert [text[word.char_start : word.char_end] for word in words.words] == [
        "The",
        "sun",
        "came",
        "up",
        "at",
        "5",
    ]
    np.testing.assert_array_equal(times(words), times(aligner.align(TEXT, samples)))


def test_a_pause_is_not_part_of_a_word_even_across_chunks(aligner, samples, monkeypatch):
    monkeypatch.setattr(ctc, "CHUNK_SAMPLES", 3 * 16_000)
    pause = np.random.default_rng(0).normal(0, 1e-4, 24_000).astype(np.float32)
    alone = times(aligner.align(TEXT, samples))
    twice = times(aligner.align(f"{TEXT} {TEXT}", np.concatenate([samples, pause, samples])))
    np.testing.assert_allclose(
        twice, np.vstack([alone, alone + len(samples) / 16_000 + 1.5]), atol=0.06
    )


@pytest.mark.parametrize(
    ("text", "length", "reason"),
    [
        ("Nobody looked up when I left.", None, "does not match"),
        ("word " * 20, 3_200, "too long for its audio"),
        ("The 日本 came up.", None, "another script"),
    ],
)
def test_a_wrong_transcript_is_not_forced_onto_the_audio(aligner, samples, text, length, reason):
    with pytest.raises(UnusableError, match=reason):
        aligner.align(text, samples[:length])


@given(st.lists(st.tuples(st.floats(-1, 3), st.floats(-1, 3)), min_size=1, max_size=20))
def test_any_edges_are_put_in_order(edges):
    ordered = put_in_order(np.array(edges), duration=2.0)
    assert all(0 <= a <= b <= 2 for a, b in pairwise(ordered.ravel()))
    assert (np.diff(ordered) >= SHORTEST_WORD - 1e-9).all()


@pytest.mark.skipif(not find_spec("whisperx"), reason="WhisperX has an environment of its own")
def test_whisperx_aligns_without_the_network_or_pyannote(aligner, samples, monkeypatch):
    import socket
    import sys

    folder = hub_folder(ALIGNER_MODEL)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("it reached for the network"))
    from speechprobe.align.whisperx import WhisperXAligner

    whisperx = WhisperXAligner(folder)
    words = whisperx.align("The sun came up at 5.", samples)
    np.testing.assert_allclose(times(words), times(aligner.align(TEXT, samples)), atol=0.2)
    assert not [name for name in sys.modules if name.startswith(("pyannote.", "opentelemetry.ex"))]
    with pytest.raises(UnusableError, match="does not match"):
        whisperx.align("Nobody looked up when I left.", samples)
