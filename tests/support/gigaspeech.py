"""A small GigaSpeech, laid out as the hub has it."""

import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

from tests.support.hub import parquet

CARD = b"""---
configs:
- config_name: xs
  data_files:
  - {split: train, path: parquet-data/xs/train-*}
  - {split: test, path: parquet-data/xs/test-*}
- config_name: xl
  data_files: [{split: train, path: parquet-data/xl/train-*}]
---
"""
_FEATURES = {
    "audio": {"_type": "Audio", "sampling_rate": 16_000},
    "source": {"_type": "ClassLabel", "names": ["audiobook", "podcast", "youtube"]},
}


def clip(number, samples=8_000):
    """Noise, which does not compress, and differs for each number."""
    stream = io.BytesIO()
    noise = np.random.default_rng(number).integers(-9_000, 9_000, samples, dtype=np.int16)
    soundfile.write(stream, noise, 16_000, format="WAV")
    return stream.getvalue()


def segment_id(number):
    return f"POD{number // 10:07d}_S{number:07d}"


def shard(numbers, text=lambda number: f"PICK IT UP {number} <PERIOD>", samples=8_000):
    """The audio is cut, while the times are the recording's."""
    rows = [
        {
            "segment_id": segment_id(number),
            "speaker": "N/A",
            "text": text(number),
            "audio": {"bytes": clip(number, samples), "path": f"{segment_id(number)}.wav"},
            "begin_time": 900.5 + number,
            "end_time": 901.5 + number,
            "audio_id": segment_id(number)[:10],
            "title": f"Episode {number // 10}",
            "source": number % 3,
        }
        for number in numbers
    ]
    described = {"huggingface": json.dumps({"info": {"features": _FEATURES}})}
    return parquet(pa.Table.from_pylist(rows).replace_schema_metadata(described))


def repository(files=3, rows=400, **options):
    """`xs` has this many training files, of this many rows in groups of 100."""
    train = {
        f"parquet-data/xs/train-{file:05d}-of-{files:05d}.parquet": shard(
            range(file * rows, (file + 1) * rows), **options
        )
        for file in range(files)
    }
    others = ("xs/test-00000-of-00001", "xl/train-00000-of-00001")
    rest = {f"parquet-data/{name}.parquet": shard([90_000 + i]) for i, name in enumerate(others)}
    return {"README.md": CARD, **train, **rest}


def group_sizes(files):
    """The bytes of each row group of `xs`'s training files, in order."""
    footers = [pq.read_metadata(io.BytesIO(d)) for name, d in files.items() if "xs/train" in name]
    groups = [footer.row_group(i) for footer in footers for i in range(footer.num_row_groups)]
    return [sum(g.column(i).total_compressed_size for i in range(g.num_columns)) for g in groups]
