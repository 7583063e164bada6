"""Each step of the speech study, and the whole, beside a plain version of the paper's procedure.

Run it in the WhisperX environment.
"""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.baseline import PlainWhisper
from benchmarks.clips import SAMPLING, write_corpus
from benchmarks.reference import data_parser
from corpora.alignment import Timed
from corpora.errors import UnusableError
from corpora.io.audio import load_audio
from corpora.items import Item
from corpora.language.tagger import locate_tagger
from corpora.language.tagging import tag_texts
from corpora.passages import View
from corpora.records import Segment
from speechprobe.backend.probe import Examples, fit_probe
from speechprobe.models.sources import ALIGNER_MODEL, locate_model
from speechprobe.study.aligning import Study, align_items
from speechprobe.study.analyzing import analyze_results
from speechprobe.study.costs import matrix_rate
from speechprobe.study.folder import Folder
from speechprobe.study.forecast import forecast
from speechprobe.study.machine.loading import Hardware, get_aligner, release_model
from speechprobe.study.machine.workers import Workers
from speechprobe.study.passes import extract_pass, plan_passes
from speechprobe.study.probing import probe_models
from speechprobe.study.results import current_results
from speechprobe.study.run import Run
from speechprobe.study.selecting import select_items
from speechprobe.study.settings import Settings

MODEL, LAYERS = "openai/whisper-small", 12
# Its blocks' products and attention over 1,500 frames, then its two convolutions.
ENCODER_FLOPS = LAYERS * 1500 * 768 * (24 * 768 + 4 * 1500) + 6 * 768 * (3000 * 80 + 1500 * 768)
CHECKED_EVERY = 4
ENCODER_TURNS = 40

Vectors = dict[str, dict[str, np.ndarray]]  # by item and component

seconds: dict[str, dict[str, float]] = defaultdict(dict)


@contextmanager
def timed(who: str, step: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[who][step] = time.perf_counter() - start
    rate = matrix_rate("cpu") / 1e9  # shows whether a shared machine's speed drifts
    print(f"{who}, {step}: {seconds[who][step]:.1f} s, ending at {rate:.0f} GFLOP/s", flush=True)


def given(corpus: Path, out: str, **more: object) -> dict[str, object]:
    study = {"corpus": str(corpus), "model": MODEL, "device": "cpu", "control": "none", **SAMPLING}
    return {**study, "out": str(corpus.with_name(out)), **more}


def new_run(corpus: Path, out: str, **more: object) -> Run:
    return Run(Folder(corpus.with_name(out)), Settings.checked(given(corpus, out, **more)))


def time_ours(who: str, run: Run) -> tuple[list[Segment], Study]:
    with Workers(run.settings) as workers:
        with timed(who, "read, tag, sample"):
            selection = select_items(run)
        with timed(who, "align"):
            study = align_items(run, selection, workers)
        with timed(who, "extract"):
            extract_pass(run, study, next(plan_passes(run)), workers)
        with timed(who, "probe and fit"):
            probe_models(run, study, workers)
            results, _ = current_results(run.folder.store, study, run.settings.seed)
            analyze_results(run, study, results, last_layer_only=True)
    return selection.segments, study


def time_baseline(
    segments: list[Segment], items: list[Item]
) -> tuple[dict[Segment, list[Timed]], Vectors]:
    """It is spared the statistics, which the paper fits in R."""
    times, vectors = {}, {}
    with timed("baseline", "read, tag, sample"):
        tag_texts([segment.text for segment in segments], "up", locate_tagger())
    with timed("baseline", "align"):
        aligner = get_aligner("whisperx", locate_model(ALIGNER_MODEL).download(), Hardware("cpu"))
        for segment in segments:
            try:
                times[segment] = aligner.align(segment.text, load_audio(segment.audio))
            except UnusableError as error:
                print(f"WhisperX dropped {segment.id}: {error}")
    release_model()
    items = [item for item in items if item.segment in times]
    with timed("baseline", "extract"):
        whisper = PlainWhisper(locate_model(MODEL).download())
        for item in items:
            [word] = [word for word in times[item.segment] if word.char_start == item.char_start]
            samples = load_audio(item.segment.audio)
            vectors[item.id] = whisper.vectors(samples, item.segment.text, word)
    with timed("baseline", "probe and fit"):
        training = [item for item in items if item.split == "train"]
        labels = np.array([item.role != "negative" for item in training])
        for component in ("encoder", "decoder"):
            for layer in np.stack([vectors[item.id][component] for item in training], axis=1):
                fit_probe(Examples(layer, labels))
    return times, vectors


def differences(corpus: Path, times: dict[Segment, list[Timed]], plain: Vectors) -> list[float]:
    """How far each of our vectors is from the baseline's, for its length, given the same times."""
    ctm = corpus.with_name("times.ctm")
    with ctm.open("w") as stream:
        for segment, words in times.items():
            for word in words:
                label = segment.text[word.char_start : word.char_end]
                print(segment.id, 1, word.start, f"{word.end - word.start:.6f}", label, file=stream)
    run = new_run(corpus, "check", aligner=str(ctm))
    with Workers(run.settings) as workers:
        study = align_items(run, select_items(run), workers)
        study = replace(study, items=[i for i in study.items if i.id in plain][::CHECKED_EVERY])
        stores, keys = extract_pass(run, study, next(plan_passes(run)), workers)
    found = []
    for view, store in stores.items():
        for layer in range(LAYERS):
            theirs = np.stack([plain[id][view.component][layer] for id in keys])
            error = store.layer(list(keys.values()), layer) - theirs
            found += list(np.linalg.norm(error, axis=1) / np.linalg.norm(theirs, axis=1))
    return found


def time_encoder(corpus: Path) -> str:
    """From audio file to stored vector, a clip at a time in turns with the matrix rate."""
    run = new_run(corpus, "encoder")
    own = replace(next(plan_passes(run)), views=[View("encoder")])
    with Workers(run.settings) as workers:
        study = align_items(run, select_items(run), workers)
        first, *others = {item.segment: item for item in study.items}.values()
        extract_pass(run, replace(study, items=[first]), own, workers)  # loads the model
        encoder, matrix = [], [matrix_rate("cpu")]
        for item in others[:ENCODER_TURNS]:
            start = time.perf_counter()
            extract_pass(run, replace(study, items=[item]), own, workers)
            encoder.append(ENCODER_FLOPS / (time.perf_counter() - start))
            matrix.append(matrix_rate("cpu"))
    shares = encoder / np.convolve(matrix, [0.5, 0.5], "valid")
    low, middle, high = np.quantile(shares, [0.25, 0.5, 0.75])
    return (
        f"Encoder extraction: {np.median(encoder) / 1e9:.0f} GFLOP/s, or {middle:.0%} (quartiles"
        f" {low:.0%} and {high:.0%}) of the matrix rate, {np.median(matrix) / 1e9:.0f} GFLOP/s"
    )


def import_libraries() -> None:
    """Beforehand, or whichever side ran first would pay for all."""
    import speechprobe.align.aligner
    import speechprobe.align.whisperx
    import speechprobe.models.whisper_transformers  # noqa: F401


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--phrases", type=int, default=30, help="test phrases, of two items each")
    parser.add_argument("--encoder-only", action="store_true", help="only its share of the rate")
    arguments = parser.parse_args()
    import_libraries()
    with tempfile.TemporaryDirectory() as scratch:
        corpus = write_corpus(arguments.data, Path(scratch, "clips.csv"), arguments.phrases)
        print(time_encoder(corpus), flush=True)
        if arguments.encoder_only:
            return
        forecasts = [
            list(forecast(given(corpus, "forecast", window=window)))[2]
            for window in ("pad", "trim")
        ]
        segments, study = time_ours("ours", new_run(corpus, "pad"))
        time_ours("ours, trim", new_run(corpus, "trim", window="trim"))
        errors = differences(corpus, *time_baseline(segments, study.items))

    length = np.mean([timing.duration for timing in study.timings.values()])
    print(f"\n{len(segments)} segments, of which {len(study.timings)} are sampled", end=" ")
    print(f"and last {length:.1f} s on average; {len(study.items)} items")
    table = pd.DataFrame(seconds)
    table.loc["whole"] = table.sum()
    table.loc["times as fast"] = table.loc["whole", "baseline"] / table.loc["whole"]
    print(table.round(2))
    print(
        f"Under the baseline's boundaries, {len(errors)} vectors differ by {max(errors):.1e} at"
        " most"
    )
    print("What --dry-run foretold, padded and trimmed:", *forecasts, sep="\n")


if __name__ == "__main__":
    main()
