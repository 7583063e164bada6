"""Each step of the speech study, and the whole, beside a plain version of the paper's procedure.

Run it in the WhisperX environment.
"""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

import speechprobe
from benchmarks.baseline import PlainWhisper
from benchmarks.clips import SAMPLING, write_corpus
from benchmarks.reference import data_parser
from corpora.errors import UnusableError
from corpora.io.audio import load_audio
from corpora.language.tagger import locate_tagger
from corpora.records import Segment
from corpora.units.patterns import Pattern
from speechprobe.analyses.probes import Examples, fit_probe
from speechprobe.engine.aligners import AlignerSpec
from speechprobe.engine.costs import matrix_rate
from speechprobe.engine.extracting import extract
from speechprobe.engine.store import Store
from speechprobe.engine.workers import Workers
from speechprobe.models.catalogue import Catalogue
from speechprobe.models.loading import release
from speechprobe.models.protocol import Hardware, View
from speechprobe.models.sources import locate_model
from speechprobe.recipes.verb_particle import measuring
from speechprobe.recipes.verb_particle.forecast import forecast
from speechprobe.recipes.verb_particle.items.aligning import Sample
from speechprobe.recipes.verb_particle.items.uses import find_uses
from speechprobe.recipes.verb_particle.planning import Pass, find_models, plan_passes
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.runs.study_file import Given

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


def align_sample(who: str, settings: StudySettings) -> tuple[list[Segment], Sample, Pass, Store]:
    """The corpus's segments, the aligned sample, and what to run over it."""
    store, catalogue = Store(Path(settings.out, "store")), Catalogue()
    corpus = measuring.open_study_corpus(settings, store)
    with timed(who, "read, tag, sample"):
        drawn = measuring.draw(corpus, settings, store)
    with timed(who, "align"), Workers(settings) as workers:
        aligner = AlignerSpec.of(settings.aligner, None, catalogue)
        sample = measuring.align(drawn, corpus, aligner, settings, store, workers)
    [plan] = plan_passes(find_models(settings, catalogue), settings, catalogue)
    return drawn.segments, sample, plan, store


def time_ours(who: str, values: dict[str, object]) -> tuple[list[Segment], Sample]:
    settings = StudySettings.checked(values)
    segments, sample, plan, store = align_sample(who, settings)
    with timed(who, "extract"), Workers(settings) as workers:
        extract(plan.model, plan.views, sample.items, store, workers)
    with timed(who, "probe and fit"):  # the earlier steps are in the store
        speechprobe.run(until="probe", **values)
    return segments, sample


def time_baseline(
    segments: list[Segment], items: pd.DataFrame
) -> tuple[dict[str, Segment], Vectors]:
    """It is spared the statistics, which the paper fits in R."""
    times, vectors = {}, {}
    with timed("baseline", "read, tag, sample"):
        find_uses(
            [segment.text for segment in segments], Pattern.parse("VERB [up]"), locate_tagger()
        )
    with timed("baseline", "align"):
        aligner = AlignerSpec.of("whisperx", None, Catalogue()).load(Hardware("cpu"))
        for segment in segments:
            try:
                alignment = aligner.align(segment.text, load_audio(segment.audio))
                times[segment.id] = replace(segment, alignment=alignment)
            except UnusableError as error:
                print(f"WhisperX dropped {segment.id}: {error}")
    release()
    items = list(items[items["segment"].isin(times)].itertuples())
    with timed("baseline", "extract"):
        whisper = PlainWhisper(locate_model(MODEL).download())
        for item in items:
            [word] = [
                word
                for word in times[item.segment].alignment.words
                if word.char_start == item.char_start
            ]
            samples = load_audio(item.source.audio)
            vectors[item.item] = whisper.vectors(samples, item.text, word)
    with timed("baseline", "probe and fit"):
        training = [item for item in items if item.split == "train"]
        labels = np.array([item.role != "negative" for item in training])
        for component in ("encoder", "decoder"):
            for layer in np.stack([vectors[item.item][component] for item in training], axis=1):
                fit_probe(Examples(layer, labels))
    return times, vectors


def differences(corpus: Path, times: dict[str, Segment], plain: Vectors) -> list[float]:
    """How far each of our vectors is from the baseline's, for its length, given the same times."""
    ctm = corpus.with_name("times.ctm")
    with ctm.open("w") as stream:
        for segment in times.values():
            for word in segment.alignment.words:
                label = segment.text[word.char_start : word.char_end]
                print(segment.id, 1, word.start, f"{word.end - word.start:.6f}", label, file=stream)
    settings = StudySettings.checked(given(corpus, "check", aligner=str(ctm)))
    _, sample, plan, store = align_sample("check", settings)
    items = sample.items[sample.items["item"].isin(plain)][::CHECKED_EVERY]
    found = []
    with Workers(settings) as workers:
        for read in extract(plan.model, plan.views, items, store, workers).values():
            theirs = np.stack([plain[id][read.component] for id in read.units["item"]])
            errors = np.linalg.norm(read.array() - theirs, axis=2) / np.linalg.norm(theirs, axis=2)
            found += list(errors.ravel())
    return found


def time_encoder(corpus: Path) -> str:
    """From audio file to stored vector, a clip at a time in turns with the matrix rate."""
    settings = StudySettings.checked(given(corpus, "encoder"))
    _, sample, plan, store = align_sample("encoder", settings)
    items = sample.items.drop_duplicates("segment")
    with Workers(settings) as workers:
        extract(plan.model, [View("encoder")], items[:1], store, workers)  # loads the model
        encoder, matrix = [], [matrix_rate("cpu")]
        for row in range(1, min(ENCODER_TURNS + 1, len(items))):
            start = time.perf_counter()
            extract(plan.model, [View("encoder")], items[row : row + 1], store, workers)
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
    for module in ("spacy", "whisperx.alignment", "speechprobe.api.recipes"):
        import_module(module)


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
            list(forecast(Given(given(corpus, "forecast", window=window))))[2]
            for window in ("pad", "trim")
        ]
        segments, sample = time_ours("ours", given(corpus, "pad"))
        time_ours("ours, trim", given(corpus, "trim", window="trim"))
        errors = differences(corpus, *time_baseline(segments, sample.items))

    length = np.mean([segment.alignment.duration for segment in sample.aligned])
    print(f"\n{len(segments)} segments, of which {len(sample.aligned)} are sampled", end=" ")
    print(f"and last {length:.1f} s on average; {len(sample.items)} items")
    table = pd.DataFrame(seconds)[["baseline", "ours", "ours, trim"]]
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
