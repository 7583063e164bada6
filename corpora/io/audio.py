"""Decoding a span of any audio file to 16 kHz mono."""

import re
from pathlib import Path

import librosa
import numpy as np
import soundfile
from numpy.typing import NDArray

from corpora.errors import UnusableError
from corpora.io.clock import SAMPLE_RATE, to_samples
from corpora.records import AudioSpan, Segment

AUDIO_SUFFIXES = frozenset({".wav", ".flac", ".opus", ".ogg", ".mp3", ".sph", ".aif", ".aiff"})
MIN_SAMPLES = 400  # what wav2vec2 needs for one frame
MAX_SECONDS = 600
END_TOLERANCE = 0.05  # manifests round their times
_SYSTEM_ERROR = 2  # libsndfile's SF_ERR_SYSTEM
_UNKNOWN_WAV_LENGTH = 0x7FFF0000  # programs that write to a pipe declare at least this much
_SHORT_DATA_CHUNK = re.compile(r"data : (\d+) \(should be \d+\)")

Decoded = NDArray[np.float32] | UnusableError


def load_audio(span: AudioSpan) -> NDArray[np.float32]:
    """Seek to the span and decode only that, at the rate that the decoder reports."""
    if not Path(span.path).is_file():
        raise UnusableError("audio file is missing", span.path)
    try:
        with soundfile.SoundFile(span.path) as source:
            rate = source.samplerate
            first, last = _sample_range(source, span)
            source.seek(first)
            channels = source.read(last - first, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        detail = f"{span.path}: {error.error_string}"
        if error.code == _SYSTEM_ERROR:  # such as a permission, which says nothing of the file
            raise OSError(f"Could not read {detail.rstrip('.')}") from error
        raise UnusableError(
            "audio file is empty, damaged or in an unknown format", detail
        ) from error
    if len(channels) < last - first - to_samples(END_TOLERANCE, rate):
        raise UnusableError("audio file is truncated", span.path)
    if len(channels) * SAMPLE_RATE < MIN_SAMPLES * rate:
        raise UnusableError(f"audio is shorter than {MIN_SAMPLES} samples")
    if span.channel is not None and not 0 <= span.channel < channels.shape[1]:
        raise UnusableError("audio file lacks the segment's channel", span.path)
    samples = channels.mean(axis=1) if span.channel is None else channels[:, span.channel]
    if not np.isfinite(samples).all():
        raise UnusableError("audio has samples that are not numbers", span.path)
    if rate != SAMPLE_RATE:
        samples = librosa.resample(samples, orig_sr=rate, target_sr=SAMPLE_RATE)
    return np.ascontiguousarray(samples, dtype=np.float32)


def _sample_range(source: soundfile.SoundFile, span: AudioSpan) -> tuple[int, int]:
    rate = source.samplerate
    if not np.isfinite([span.start, span.end or 0]).all():
        raise UnusableError("segment's times are impossible", f"{span.start} to {span.end} s")
    first = to_samples(span.start, rate)
    last = source.frames if span.end is None else to_samples(span.end, rate)
    # libsndfile opens a WAV file that was cut short, and tells of it only in its log.
    shortfall = _SHORT_DATA_CHUNK.search(source.extra_info)
    if span.end is None and shortfall and 0 < int(shortfall[1]) < _UNKNOWN_WAV_LENGTH:
        raise UnusableError("audio file is truncated", span.path)
    if max(first, last - to_samples(END_TOLERANCE, rate)) > source.frames:
        detail = f"{span.path} lasts {source.frames / rate:.2f} s"
        raise UnusableError("segment lies past the end of its recording", detail)
    if not 0 <= first <= last:
        raise UnusableError("segment's times are impossible", f"{span.start} to {span.end} s")
    if last - first > MAX_SECONDS * rate:
        detail = f"{(last - first) / rate:.0f} s; give a timed transcript so that it can be cut"
        raise UnusableError(f"segment is longer than the limit of {MAX_SECONDS} s", detail)
    return first, min(last, source.frames)


def decode(segment: Segment) -> Decoded:
    """Returns a fault in place of raising it, so that one bad clip does not cost its batch."""
    assert segment.audio
    try:
        return load_audio(segment.audio)
    except UnusableError as error:
        return error
