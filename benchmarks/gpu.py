"""The speech study, training and a 7B language model on a GPU, with their rates.

It needs no network and no data: it makes its models, with random weights, and its corpora. Give it
35 GB in the temporary folder. Each part runs in a process of its own, as a command would.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil

from benchmarks.stopwatch import STUDY_STEPS, Stopwatch
from corpora.collector import collect_rarely


@dataclass(frozen=True)
class Size:
    clips: int
    whisper: tuple[int, int]  # width and layers
    preset: str
    training_tokens: int
    language_model: tuple[int, int]
    sentences: int


FULL = Size(6_000, (768, 12), "125m", 20 * 819_200, (4_096, 32), 8_000)
TINY = Size(60, (32, 2), "tiny", 2 * 4_096, (32, 2), 200)


def make(folder: Path, size: Size) -> None:
    import torch

    from benchmarks.offline import corpora, models

    gpus = [torch.cuda.get_device_name(number) for number in range(torch.cuda.device_count())]
    print(f"{', '.join(gpus) or 'No GPU'}; {psutil.cpu_count()} cores; torch {torch.__version__}")
    corpora.write_speech(folder, size.clips)
    models.save_whisper(folder / "whisper", corpora.sentences(size.clips), *size.whisper)
    models.save_aligner(folder / "aligner", is_light=size.whisper == TINY.whisper)
    models.save_tagger(folder / "tagger", corpora.verbs())


def study(folder: Path, size: Size) -> None:
    """`speechprobe run` with the default controls, from the start of Python to the report.

    The random aligner hears and searches every clip, and then rightly refuses it. So the study goes
    on with word times from a file, and the time to import those is left out.
    """
    collect_rarely()
    from speechprobe.api.recipes import run
    from speechprobe.engine.timing.aligning import align_segments

    def align_twice(segments: Any, aligner: Any, store: Any, workers: Any, others: Any) -> Any:
        if segments:
            align_segments(segments, aligner.ours(), store, workers)
        with watch.step("left out"):
            return align_segments(segments, aligner, store, workers, others)

    watch = Stopwatch()
    with (
        patch("speechprobe.recipes.verb_particle.measuring.align_segments", align_twice),
        patch("speechprobe.engine.timing.aligners.ALIGNER_MODEL", str(folder / "aligner")),
        watch.watching(STUDY_STEPS),
    ):
        watch.seconds["imports"] = time.time() - psutil.Process().create_time()
        with watch.step("tables, TextGrids, report"):
            results = run(
                corpus=folder / "clips.csv",
                aligner=folder / "times.ctm",
                model=folder / "whisper",
                tagger=str(folder / "tagger"),
                standalone="any",
                check_language=False,  # it would fetch a model
                positives=size.clips // 6,
                out=folder / "run",
            )
    del watch.seconds["left out"]
    watch.print(len(results.table("segments")))


def agreement(folder: Path, size: Size) -> None:
    """The device's vectors beside the CPU's, also when its memory runs out."""
    import numpy as np
    import torch

    from speechprobe.api.steps import activations, add_times, open_corpus, select

    units = select(
        open_corpus(folder / "clips.csv", check_language=False),
        "[up]",
        most=64 if size == FULL else 4,
    )
    units = add_times(units, aligner=folder / "times.ctm")

    def read(count: int, **settings: Any) -> np.ndarray:
        with tempfile.TemporaryDirectory() as store:
            model, given = folder / "whisper", {"component": "decoder", **settings}
            return activations(model, units[:count], store=store, **given).array()

    def compare(what: str, found: np.ndarray) -> None:
        errors = np.linalg.norm(found[:4] - on_cpu, axis=2) / np.linalg.norm(on_cpu, axis=2)
        print(f"{what}: the vectors differ from the CPU's float32 by {errors.max():.1e} at most")

    on_cpu = read(4, device="cpu", dtype="float32")
    for dtype in ("float32", "auto"):
        compare(f"--dtype {dtype}", read(len(units), dtype=dtype))
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
        total = torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction(3e9 / total)
        held = read(len(units), dtype="float32", device="cuda:0", batch_size=len(units))
        compare("Held to 3 GB, which halves the batch", held)


def training(folder: Path, size: Size) -> None:
    from benchmarks.offline.corpora import write_text
    from speechprobe.recipes.training.settings import TrainingSettings
    from speechprobe.recipes.training.steps import train_model

    corpus = write_text(folder / "text.jsonl", max(size.training_tokens // 10, 50_000))
    given = {"corpus": str(corpus), "out": str(folder / "trained"), "preset": size.preset}
    watch = Stopwatch()
    with watch.watching({"speechprobe.recipes.training.steps.train": "training"}):
        train_model(TrainingSettings(**given, tokens=size.training_tokens))
    rate = size.training_tokens / watch.seconds["training"]
    print(f"train --preset {size.preset}: {rate:,.0f} tokens a second, with its checkpoints")


def language_model(folder: Path, size: Size) -> None:
    """From sentence to store, at every layer and on one GPU, once the model is loaded."""
    import torch

    from benchmarks.offline import corpora, models
    from speechprobe.api.steps import activations, open_corpus, select

    texts, file = corpora.sentences(size.sentences), folder / "sentences.txt"
    device = "cuda:0" if torch.cuda.is_available() else "cpu"
    model = models.save_language_model(folder / "language", texts, device, *size.language_model)
    torch.cuda.empty_cache()
    file.write_text("\n\n".join(texts), "utf-8")
    units = select(open_corpus(file, check_language=False), "[up]")
    for dtype in ("float16", "float32"):
        watch = Stopwatch()
        with tempfile.TemporaryDirectory(dir=folder) as store:
            with watch.step("loading"):
                activations(model, units[:8], store=store, dtype=dtype, device=device)
            with watch.step("reading"):
                read = activations(model, units[8:], store=store, dtype=dtype, device=device)
        print(
            f"Language model of {read.size.parameters / 1e9:.1f}B weights, in {dtype}:"
            f" {len(read) / watch.seconds['reading']:,.0f} sentences a second, after"
            f" {watch.seconds['loading']:.0f} s to load"
        )


PARTS = {part.__name__: part for part in (make, study, agreement, training, language_model)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="a small version that a CPU can run")
    parser.add_argument("--only", choices=[*PARTS][1:], action="append", help="only this part")
    parser.add_argument("--part", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.part:
        name, folder = arguments.part
        return PARTS[name](Path(folder), TINY if arguments.tiny else FULL)
    command = [sys.executable, "-m", __spec__.name, *["--tiny"] * arguments.tiny, "--part"]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, "make", folder], check=True)
        names = arguments.only or [*PARTS][1:]
        failed = [name for name in names if subprocess.run([*command, name, folder]).returncode]
    sys.exit(f"These parts failed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main()
