"""Downloading a model: from the hub, only the files that transformers loads, or from OpenAI."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import tqdm

from corpora.errors import InputError, first_line
from corpora.io.patience import passing_fault

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.tiktoken", "*.py"]
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")  # as transformers prefers them
_HUB_FAULTS = (HfHubHTTPError, HFValidationError, LocalEntryNotFoundError)


class _PatientBar(tqdm):
    """Shows only once a download takes a while, and so never for a model that is already here."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"delay": 1})  # type: ignore[no-untyped-call]


def hub_config(name: str, revision: str | None) -> Path:
    """A model's config.json, in a folder that is named after its commit."""
    with _explaining(f"{name}@{revision}" if revision else name):
        return Path(hf_hub_download(name, "config.json", revision=revision))


def download_from_hub(name: str, commit: str) -> Path:
    """One copy of the weights. A repository may hold several, in other formats and precisions."""

    def fetch(files: list[str]) -> Path:
        with _explaining(name):
            return Path(
                snapshot_download(
                    name, revision=commit, allow_patterns=files, tqdm_class=_PatientBar
                )
            )

    for weights in _WEIGHT_FILES:
        folder = fetch([*_SMALL_FILES, weights])
        if (folder / weights).exists():
            return folder
        if (index := folder / f"{weights}.index.json").exists():
            shards = sorted(set(json.loads(index.read_text("utf-8"))["weight_map"].values()))
            fetch(shards)
            if all((folder / shard).exists() for shard in shards):
                return folder
    raise InputError(
        f"Found no weights of the model '{name}' that transformers can load. Check that it has "
        "some on huggingface.co, and that they can be reached."
    )


def openai_url(name: str) -> str:
    import whisper

    return str(whisper._MODELS[name])


def download_from_openai(name: str) -> Path:
    """Into the folder where openai-whisper itself keeps its models."""
    import whisper

    cache = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache", "whisper")
    url = openai_url(name)
    try:
        return Path(whisper._download(url, str(cache), in_memory=False))
    except (OSError, HTTPException, RuntimeError) as error:
        cause = "it arrived damaged" if "checksum" in str(error) else first_line(error)
        size = Path(url).stem.removesuffix("-v1")  # OpenAI's `large` is the hub's `large-v3`
        raise InputError(
            f"Could not download Whisper '{name}' from OpenAI ({cause}). Try again, give a .pt "
            f"file, or use the hub's copy: --model openai/whisper-{size}."
        ) from error


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not (isinstance(error, _HUB_FAULTS) or passing_fault(error)):
            raise
        raise InputError(
            f"Could not get the model '{name}' from huggingface.co ({first_line(error)}). Check "
            "the name, such as openai/whisper-small, and the network; a gated model needs "
            "`hf auth login`."
        ) from error
