"""Each step of the speech study, and the whole, beside a plain version of the paper's procedure.

Run it in the WhisperX environment. Clips of about 4 s are cut around each "up" of the reference
corpus, and about a tenth of the corpus is sampled. To make a corpus ten times the sample, the
unsampled clips are repeated; the baseline aligns each repeat, as it would any segment.
"""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.baseline import PlainWhisper
from benchmarks.reference import data_parser, read_references
from corpora.audio import load_audio
from corpora.errors import UnusableError
from corpora.items import Item, choose_items
from corpora.passages import Passage, Target, View
from corpora.records import TimedWord
from corpora.tagger import locate_tagger
from corpora.tagging import tag_texts
from speechprobe.backend.probe import Examples, fit_probe
from speechprobe.study.aligning import align_items
from speechprobe.study.analyzing import analyze_results
from speechprobe.study.folder import Folder
from speechprobe.study.forecast import matrix_rate
from speechprobe.study.hub import ALIGNER_MODEL, locate_model
from speechprobe.study.loading import Hardware, Recipe, get_aligner, get_reader
from speechprobe.study.probing import extract_pass, plan_passes, probe_models
from speechprobe.study.results import current_results
from speechprobe.study.run import Run
from speechprobe.study.selecting import select_items
from speechprobe.study.settings import Settings
from speechprobe.study.workers import Workers

MODEL = "openai/whisper-small"
ENCODER_FLOPS = 12 * 1500 * 768 * (24 * 768 + 4 * 1500) + 6 * 768 * (3000 * 80 + 1500 * 768)
SAMPLE = {"standalone": "any", "positives": 10, "min_per_phrase": 2, "max_per_phrase": 2}

seconds: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))


@contextmanager
def timed(who: str, step: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[who][step] += time.perf_counter() - start


def cut_clips(data: Path) -> pd.DataFrame:
    rows = []
    for reference in read_references(data):
        audio, times = reference.segment.audio, reference.times
        for index in (index for index, word in enumerate(reference.words) if word == "up"):
            near = np.flatnonzero(np.abs(times.mean(axis=1) - times[index].mean()) < 2.2)
            start, end = audio.start + times[near[0], 0], audio.start + times[near[-1], 1]
            text = " ".join(reference.words[near[0] : near[-1] + 1])
            rows.append(
                (f"clip{len(rows)}", reference.segment.recording, audio.path, start, end, text)
            )
    return pd.DataFrame(rows, columns=["id", "recording", "audio", "start", "end", "text"])


def make_corpus(data: Path, scratch: Path, phrases: int) -> Path:
    """Keeps the commonest phrases, and repeats clips until the sample is a tenth of the corpus."""
    clips = cut_clips(data)
    tags = tag_texts(clips["text"].tolist(), "up", locate_tagger())
    first = pd.Series([uses[0].phrase or "" for uses in tags])
    clips = clips[first.isin(["", *first[first != ""].value_counts().index[:phrases]])]
    path, sampled = scratch / "clips.csv", 2 * SAMPLE["positives"] + 2 * phrases
    repeated = pd.concat([clips.assign(id=clips["id"] + f"-{copy}") for copy in range(100)])
    repeated.head(10 * sampled).to_csv(path, index=False)
    return path


def run_ours(who: str, corpus: Path, out: Path, **more: str):
    settings = Settings.checked(
        {
            "corpus": str(corpus),
            "model": MODEL,
            "device": "cpu",
            "control": "none",
            **SAMPLE,
            **more,
        }
    )
    run = Run(Folder(out), settings)
    with Workers(settings) as workers:
        with timed(who, "read, tag, sample"):
            selection = select_items(run)
        with timed(who, "align"):
            study = align_items(run, selection, workers)
        with timed(who, "extract"):
            stores, keys = extract_pass(run, study, next(plan_passes(run)), workers)
        with timed(who, "probe and fit"):
            probe_models(run, study, workers)
            analyze_results(
                run, study, current_results(run.folder.store, study, 0)[0], last_layer_only=True
            )
    vectors = {
        view.component: dict(
            zip(
                keys,
                np.stack([store.layer([*keys.values()], n) for n in range(12)], 1),
                strict=True,
            )
        )
        for view, store in stores.items()
    }
    return selection, study, vectors


def run_baseline(segments, items: list[Item]):
    with timed("baseline", "read, tag, sample"):
        tag_texts([segment.text for segment in segments], "up", locate_tagger())
    times: dict[str, list[TimedWord]] = {}
    with timed("baseline", "align"):
        aligner = get_aligner("whisperx", locate_model(ALIGNER_MODEL).download(), Hardware("cpu"))
        for segment in segments:
            try:
                times[segment.id] = aligner.align(segment.text, load_audio(segment.audio))
            except UnusableError as error:
                print(f"WhisperX dropped {segment.id}: {error}")
    items, vectors = [item for item in items if item.segment.id in times], {}
    with timed("baseline", "extract"):
        whisper = PlainWhisper(locate_model(MODEL).download())
        for item in items:
            [word] = [word for word in times[item.segment.id] if word.char_start == item.char_start]
            vectors[item.id] = whisper.vectors(
                load_audio(item.segment.audio), item.segment.text, word
            )
    with timed("baseline", "probe and fit"):
        training = [item for item in items if item.split == "train"]
        labels = np.array([item.role != "negative" for item in training])
        for component in ("encoder", "decoder"):
            for layer in range(12):
                fit_probe(
                    Examples(
                        np.stack([vectors[item.id][component][layer] for item in training]), labels
                    )
                )
    return times, vectors


def encoder_share(study) -> float:
    """Encoder extraction's rate over the matrix rate, measured in turns."""
    reader = get_reader(Recipe("whisper"), locate_model(MODEL).download(), Hardware("cpu"))
    shares = []
    for item in study.items[:8]:
        rate, start = matrix_rate("cpu"), time.perf_counter()
        word = study.time_of(item)
        target = Target(item.id, item.char_start, item.char_end, word.start, word.end)
        list(
            reader.read(
                [Passage(item.segment.text, (target,), load_audio(item.segment.audio))],
                [View("encoder")],
            )
        )
        shares.append(ENCODER_FLOPS / (time.perf_counter() - start) / rate)
    print(f"Matrix rate: {rate / 1e9:.0f} GFLOP/s")
    return float(np.median(shares))


def write_ctm(times: dict[str, list[TimedWord]], segments, path: Path) -> None:
    texts = {segment.id: segment.text for segment in segments}
    lines = [
        f"{id} 1 {word.start} {word.end - word.start:.6f}"
        f" {texts[id][word.char_start : word.char_end]}\n"
        for id, words in times.items()
        for word in words
    ]
    path.write_text("".join(lines))


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--phrases", type=int, default=12, help="test phrases, of two items each")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        corpus = make_corpus(arguments.data, scratch, arguments.phrases)
        selection, study, _ = run_ours("ours", corpus, scratch / "pad")
        run_ours("ours, trim", corpus, scratch / "trim", window="trim")
        times, plain = run_baseline(selection.segments, choose_items(selection.quotas, {}))
        write_ctm(times, selection.segments, scratch / "times.ctm")
        _, _, ours = run_ours(
            "check", corpus, scratch / "check", aligner=str(scratch / "times.ctm")
        )
    del seconds["check"]

    table = pd.DataFrame(seconds)
    table.loc["whole"] = table.sum()
    table.loc["times as fast"] = table.loc["whole", "baseline"] / table.loc["whole"]
    length = np.mean([timing.duration for timing in study.timings.values()])
    print(
        f"{len(selection.segments)} segments; {len(study.timings)} sampled, of {length:.1f} s;"
        f" {len(study.items)} items"
    )
    print(table.round(1))
    errors = [
        np.linalg.norm(v - plain[id][part]) / np.linalg.norm(v)
        for part, own in ours.items()
        for id, v in own.items()
        if id in plain
    ]
    print(
        f"Under the baseline's boundaries, {len(errors)} vectors differ by at most"
        f" {max(errors):.1e}"
    )
    print(f"Encoder extraction reaches {encoder_share(study):.0%} of the matrix rate")


if __name__ == "__main__":
    main()
