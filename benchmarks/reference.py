"""The reference corpus with its word times, and the recordings held out from fitting."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpora.language.words import fold, word_spans
from corpora.records import Segment
from corpora.speech.gigaspeech import open_gigaspeech

HELD_OUT_EVERY = 4


@dataclass(frozen=True)
class Reference:
    segment: Segment
    words: list[str]
    times: NDArray[np.float64]  # (word, 2)
    held_out: bool


def data_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="the reference data")
    return parser


def read_references(data: Path) -> list[Reference]:
    """Each recording is one reader, so held-out recordings are held-out voices too."""
    corpus = open_gigaspeech((data / "speech/gigaspeech-layout/GigaSpeech.json").resolve())
    segments = {entry.id: entry for entry in corpus.entries() if isinstance(entry, Segment)}
    recordings = sorted({segment.recording for segment in segments.values()})
    held_out = set(recordings[::HELD_OUT_EVERY])
    table = pd.read_csv(data / "speech/reference-words.csv", keep_default_na=False)
    references = []
    for name, rows in table.groupby("segment"):
        segment = segments[str(name)]
        words = [fold(segment.text[start:end]) for start, end in word_spans(segment.text)]
        if words != [fold(word).strip("'") for word in rows["word"]]:
            raise ValueError(f"The reference words of {name} are not its transcript's.")
        times = rows[["start", "end"]].to_numpy()
        references.append(Reference(segment, words, times, segment.recording in held_out))
    return references


def add_noise(
    samples: NDArray[np.float32], noise: NDArray[np.float64], snr_db: float
) -> NDArray[np.float32]:
    gain = np.sqrt(np.mean(samples**2) / np.mean(noise**2) / 10 ** (snr_db / 10))
    return np.asarray(samples + gain * noise, dtype=np.float32)
