"""Reference speech with its word times, and the recordings held out from fitting."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpora.alignment import Alignment
from corpora.language.words import fold, word_spans
from corpora.opening import open_corpus
from corpora.records import AudioSpan, Segment

HELD_OUT_EVERY, CALIBRATING_EVERY = 4, 6
NO_TIME = (np.nan, np.nan)


@dataclass(frozen=True)
class Reference:
    segment: Segment
    words: list[str]
    times: NDArray[np.float64]  # (word, 2)
    held_out: bool = True
    calibrates: bool = False  # the confidence, so the sound network must not have heard it
    phone_edges: NDArray[np.float64] | None = None


def data_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="the reference data")
    return parser


def read_references(data: Path) -> list[Reference]:
    """Each recording is one reader, so held-out recordings are held-out voices too."""
    corpus = open_corpus(str(data / "speech/gigaspeech-layout"))
    segments = {entry.id: entry for entry in corpus.entries() if isinstance(entry, Segment)}
    recordings = sorted({segment.recording for segment in segments.values()})
    held_out = set(recordings[::HELD_OUT_EVERY])
    calibrating = set(recordings[1::CALIBRATING_EVERY])
    table = pd.read_csv(data / "speech/reference-words.csv", keep_default_na=False)
    references = []
    for name, rows in table.groupby("segment"):
        segment = segments[str(name)]
        words = [fold(segment.text[start:end]) for start, end in word_spans(segment.text)]
        if words != [fold(word).strip("'") for word in rows["word"]]:
            raise ValueError(f"The reference words of {name} are not its transcript's.")
        times = rows[["start", "end"]].to_numpy()
        uses = segment.recording in held_out, segment.recording in calibrating
        references.append(Reference(segment, words, times, *uses))
    return references


def read_labelled(folder: Path) -> list[Reference]:
    """A manifest with word times and maybe phones. Words spelled in parts have no time here."""
    words = pd.read_csv(folder / "reference-words.csv", keep_default_na=False).groupby("segment")
    phones = (
        pd.read_csv(path).groupby("segment")
        if (path := folder / "all-phones.csv").exists()
        else None
    )
    references = []
    for row in pd.read_csv(folder / "manifest.csv").itertuples():
        written, times = [], []
        for word in words.get_group(row.id).itertuples():
            spans = word_spans(word.word)
            written += [fold(word.word[start:end]) for start, end in spans]
            times += [(word.start, word.end) if len(spans) == 1 else NO_TIME] * len(spans)
        segment = Segment(row.id, row.id, row.text, AudioSpan(str(folder / row.audio)))
        edges = np.unique(phones.get_group(row.id)[["start", "end"]]) if phones else None
        references.append(Reference(segment, written, np.array(times), phone_edges=edges))
    return references


def word_times(text: str, alignment: Alignment | None) -> NDArray[np.float64]:
    """(word, 2), with `NO_TIME` for a word that has none."""
    timed = {w.char_start: (w.start, w.end) for w in alignment.words} if alignment else {}
    return np.array([timed.get(start, NO_TIME) for start, _ in word_spans(text)])


def add_noise(
    samples: NDArray[np.float32], noise: NDArray[np.float64], snr_db: float
) -> NDArray[np.float32]:
    gain = np.sqrt(np.mean(samples**2) / np.mean(noise**2) / 10 ** (snr_db / 10))
    return np.asarray(samples + gain * noise, dtype=np.float32)
