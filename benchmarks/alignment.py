"""Boundary error and speed of the aligners, on recordings that ours was not fitted on.

Run it in the WhisperX environment to have WhisperX beside ours.
"""

import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.reference import Reference, add_noise, data_parser, read_references
from corpora.errors import UnusableError
from corpora.io.audio import load_audio
from corpora.io.clock import SAMPLE_RATE
from speechprobe.engine.aligning import Aligner, AlignerSpec
from speechprobe.models.catalogue import Catalogue
from speechprobe.models.protocol import Hardware

TARGET = "up"


def boundary_scores(found: np.ndarray, reference: np.ndarray) -> dict[str, float]:
    """Both are (word, 2) in seconds."""
    both = np.stack([found, reference])
    shared = (both[:, :, 1].min(axis=0) - both[:, :, 0].max(axis=0)).clip(0)
    durations = both[:, :, 1] - both[:, :, 0]
    return {
        "words": len(found),
        "error_ms": 1000 * np.abs(found - reference).mean(),
        "overlap": (shared / (durations.sum(axis=0) - shared)).mean(),
        "duration_r": np.corrcoef(durations)[0, 1],
    }


def compare(
    aligners: dict[str, Aligner], references: list[Reference], snr: float | None
) -> list[dict]:
    """The aligners take turns on each clip, so that a change in the machine's speed hits both."""
    rng = np.random.default_rng(0)
    rows = {name: [] for name in aligners}
    seconds, refused, audio = dict.fromkeys(aligners, 0.0), dict.fromkeys(aligners, 0), 0.0
    for reference in references:
        samples = load_audio(reference.segment.audio)
        if snr is not None:
            samples = add_noise(samples, rng.standard_normal(len(samples)), snr)
        audio += len(samples) / SAMPLE_RATE
        for name, aligner in aligners.items():
            start = time.perf_counter()
            try:
                words = aligner.align(reference.segment.text, samples).words
                rows[name] += [
                    (text == TARGET, word.start, word.end, *times)
                    for text, word, times in zip(
                        reference.words, words, reference.times, strict=True
                    )
                ]
            except UnusableError:
                refused[name] += 1
            seconds[name] += time.perf_counter() - start
    return [
        {
            "aligner": name,
            **scores,
            "refused": refused[name],
            "s_per_audio_s": seconds[name] / audio,
        }
        for name, own in rows.items()
        for scores in summarise(own)
    ]


def summarise(rows: list[tuple]) -> list[dict]:
    """Rows are: whether the word is the target, its start and end, and the reference's."""
    table = np.array(rows)
    parts = {"all": table, TARGET: table[table[:, 0] == 1]}
    return [
        {"which": name, **boundary_scores(part[:, 1:3], part[:, 3:5])}
        for name, part in parts.items()
    ]


def score_run(words: Path, references: list[Reference]) -> list[dict]:
    found = dict(list(pd.read_csv(words, keep_default_na=False).groupby("segment")))
    rows = [
        (text == TARGET, *own, *times)
        for r in references
        for text, own, times in zip(
            r.words, found[r.segment.id][["start", "end"]].to_numpy(), r.times, strict=True
        )
    ]
    return summarise(rows)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--snr", type=float, help="add white noise at this many dB")
    parser.add_argument("--every", type=int, default=1, help="use every Nth held-out segment")
    parser.add_argument("--words", type=Path, help="score this words.csv, from `align --all`")
    arguments = parser.parse_args()
    references = [reference for reference in read_references(arguments.data) if reference.held_out]
    references = references[:: arguments.every]
    print(
        f"{len(references)} segments of {len({r.segment.recording for r in references})} recordings"
    )
    if arguments.words:
        print(pd.DataFrame(score_run(arguments.words, references)).round(3).to_string(index=False))
        return
    names = ["ctc", "whisperx"] if find_spec("whisperx") else ["ctc"]
    aligners = {
        name: AlignerSpec.of(name, None, Catalogue()).load(Hardware("cpu")) for name in names
    }
    print(
        pd.DataFrame(compare(aligners, references, arguments.snr)).round(3).to_string(index=False)
    )


if __name__ == "__main__":
    main()
