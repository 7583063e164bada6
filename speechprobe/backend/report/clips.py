"""A short clip of a word in its context, with a spectrogram that marks the word."""

from pathlib import Path

import soundfile
from matplotlib.figure import Figure

from corpora.alignment import Timed
from corpora.io.audio import load_audio
from corpora.io.clock import SAMPLE_RATE, to_samples
from corpora.io.files import digest, replacing
from corpora.io.spectra import decibels, power_spectra
from corpora.records import Segment
from speechprobe.backend.report.evidence import Clip

CONTEXT_SECONDS = 1.0


def write_clip(segment: Segment, word: Timed, words: list[Timed], folder: Path) -> Clip:
    assert segment.audio
    start, end = max(0.0, word.start - CONTEXT_SECONDS), word.end + CONTEXT_SECONDS
    samples = load_audio(segment.audio)[to_samples(start) : to_samples(end)]
    heard = [other for other in words if other.end > start and other.start < end]
    name = f"clips/{digest(segment.id, word.char_start)}"
    with replacing(folder / f"{name}.wav") as scratch, scratch.open("wb") as stream:
        soundfile.write(stream, samples, SAMPLE_RATE, "PCM_16", format="WAV")

    spectrogram = decibels(power_spectra(samples, window=128, hop=32, size=256), span=65)
    figure = Figure(figsize=(3.2, 1.1))
    axes = figure.add_axes((0, 0, 1, 1))
    extent = (start, start + len(samples) / SAMPLE_RATE, 0, SAMPLE_RATE / 2)
    axes.imshow(spectrogram.T, cmap="Greys", origin="lower", aspect="auto", extent=extent)
    axes.axvspan(word.start, word.end, facecolor="#E69F0040", edgecolor="#D55E00")
    axes.set_axis_off()
    with replacing(folder / f"{name}.png") as scratch:
        figure.savefig(scratch, dpi=130)
    return Clip(
        segment.text[heard[0].char_start : heard[-1].char_end], f"{name}.wav", f"{name}.png"
    )
