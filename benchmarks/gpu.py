"""Whisper-small's architecture on a GPU: speed, agreement with the CPU, and running out of memory.

The weights are random, which does not change the speed.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer, WhisperConfig, WhisperModel

from speechprobe.models.families.whisper import Whisper
from speechprobe.models.loading import prepare_torch
from speechprobe.models.protocol import Hardware, Options, Passage, Target, View

CLIPS = 256
VIEWS = [View("encoder"), View("decoder")]


def vectors(reader: Whisper, passages: list[Passage]) -> np.ndarray:
    readings = reader.read(passages, VIEWS)
    return np.stack(
        [reading.vectors for reading in sorted(readings, key=lambda r: (int(r.id), r.view))]
    )


def difference(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.linalg.norm(found[: len(expected)] - expected) / np.linalg.norm(expected))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokenizer", default="openai/whisper-small")
    rng = np.random.default_rng(0)
    text = "And then she picked up the pen and wrote it all down."
    passages = [
        Passage(
            text,
            (Target(str(n), 20, 22, 1.2, 1.35),),
            rng.normal(0, 0.1, 64_000).astype(np.float32),
        )
        for n in range(CLIPS)
    ]
    sizes = {"layers": 12, "attention_heads": 12, "ffn_dim": 3072}
    config = WhisperConfig(
        d_model=768,
        **{f"{part}_{k}": v for part in ("encoder", "decoder") for k, v in sizes.items()},
    )
    prepare_torch("cuda")
    print(torch.cuda.get_device_name())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        WhisperModel(config).save_pretrained(folder)
        AutoTokenizer.from_pretrained(parser.parse_args().tokenizer).save_pretrained(folder)
        on_cpu = vectors(Whisper(folder, Options(), Hardware("cpu")), passages[:4])
        for dtype, batch in (("float32", 1), ("float32", 32), ("float16", 32), ("bfloat16", 32)):
            reader = Whisper(folder, Options(dtype), Hardware("cuda", batch_size=batch))
            vectors(reader, passages[:32])
            start = time.perf_counter()
            found = vectors(reader, passages)
            rate = CLIPS / (time.perf_counter() - start)
            print(
                f"{dtype}, batch {batch}: {rate:.0f} clips a second,"
                f" {difference(found, on_cpu):.1e} from the CPU's"
            )

        reader = Whisper(folder, Options(), Hardware("cuda", batch_size=CLIPS))
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(
            3e9 / torch.cuda.get_device_properties(0).total_memory
        )
        error = difference(vectors(reader, passages), on_cpu)
        print(
            f"Held to 3 GB, the batch fell from {CLIPS} to {reader.batch_size}: {error:.1e} from"
            " the CPU's"
        )


if __name__ == "__main__":
    main()
