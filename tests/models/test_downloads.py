import hashlib
import json
from pathlib import Path

import pytest
import whisper

from corpora.errors import InputError
from speechprobe.models.sources import locate_model
from tests.support.clock import Clock
from tests.support.hub import HANG_UP, hub_in_this_process
from tests.support.serving import serving

LARGE_V3 = [
    "flax_model.msgpack",
    "model.fp32-00001-of-00002.safetensors",
    "model.fp32-00002-of-00002.safetensors",
    "model.safetensors",
    "pytorch_model.bin",
    "pytorch_model.fp32-00001-of-00002.bin",
]
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
OLD_SHARDS = ["pytorch_model-00001-of-00002.bin", "pytorch_model-00002-of-00002.bin"]


def repository(weights, indexes):
    files = {"config.json": b"{}"} | {name: name.encode() for name in weights}
    for name, shards in indexes.items():
        files[name] = json.dumps({"weight_map": dict(zip("ab", shards, strict=True))}).encode()
    return {"lab/model": {"main": files}}


@pytest.mark.parametrize(
    ("weights", "indexes", "needed"),
    [
        (LARGE_V3, {"model.safetensors.index.fp32.json": LARGE_V3[1:3]}, ["model.safetensors"]),
        (
            [*SHARDS, *OLD_SHARDS, "model-00001-of-00003.safetensors", "model.fp16.safetensors"],
            {"model.safetensors.index.json": SHARDS, "pytorch_model.bin.index.json": OLD_SHARDS},
            SHARDS,
        ),
        (OLD_SHARDS, {"pytorch_model.bin.index.json": OLD_SHARDS}, OLD_SHARDS),
        (["model.fp16.safetensors", *LARGE_V3[-2:]], {}, ["pytorch_model.bin"]),
    ],
)
def test_one_copy_of_the_weights_is_fetched(tmp_path, monkeypatch, weights, indexes, needed):
    with hub_in_this_process(repository(weights, indexes), tmp_path, monkeypatch) as traffic:
        folder = locate_model("lab/model").download()
    assert traffic.files() & set(weights) == set(needed)
    assert all((folder / name).read_bytes() == name.encode() for name in needed)


def test_a_download_that_breaks_off_is_one_line(tmp_path, monkeypatch):
    Clock(monkeypatch)
    with hub_in_this_process(repository(LARGE_V3, {}), tmp_path, monkeypatch) as traffic:
        traffic.fault = lambda r: r.command == "GET" and "safetensors" in r.path and HANG_UP
        with pytest.raises(InputError, match="Could not get the model 'lab/model'"):
            locate_model("lab/model").download()


def test_openai_models_share_their_librarys_cache_and_a_damaged_one_is_one_line(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    replies = [b"weights", b"garbled"]
    with serving(lambda *_: (200, replies.pop(), {})) as url:
        checksum = hashlib.sha256(b"weights").hexdigest()
        monkeypatch.setitem(whisper._MODELS, "large", f"{url}/{checksum}/large-v3.pt")
        with pytest.raises(InputError, match=r"arrived damaged.*openai/whisper-large-v3\.$"):
            locate_model("large").download()
        with pytest.warns(UserWarning, match="re-downloading"):
            file = locate_model("large").download()
    assert (file, file.read_bytes()) == (Path(tmp_path, "cache/whisper/large-v3.pt"), b"weights")
