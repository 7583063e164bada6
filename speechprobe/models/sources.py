"""From a model's name to its files, with the exact revision that a run records."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import tqdm

from corpora.errors import InputError, first_line
from corpora.io.contents import file_digest, folder_digest

ALIGNER_MODEL = "facebook/wav2vec2-base-960h"
OPENAI_TYPE = "openai-whisper"  # stands for the `model_type` that OpenAI's files lack

_OPENAI_NAME = re.compile(r"(tiny|base|small|medium)(\.en)?|large(-v[123])?|(large-v3-)?turbo")
_OPENAI_SHAPES = {"tiny": (384, 4), "base": (512, 6), "small": (768, 12), "medium": (1024, 24)}
_LARGEST_OPENAI_SHAPE = (1280, 32)
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.tiktoken", "*.py"]
_WEIGHT_FILES = (["model*.safetensors"], ["pytorch_model*.bin"])  # in order of preference
_SNAPSHOT_SUFFIXES = {".json", ".txt", ".model", ".py", ".safetensors", ".bin"}


class _PatientBar(tqdm):
    """Shows only once a download takes a while, and so never for a model that is already here."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"delay": 1})  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Source:
    """A model's files. `commit` is a hub commit, or a hash of what the local files hold."""

    name: str
    commit: str
    local_path: str | None = None

    @property
    def is_gone(self) -> bool:
        return bool(self.local_path and not Path(self.local_path).exists())

    @property
    def is_from_openai(self) -> bool:
        if self.local_path:
            return self.local_path.lower().endswith(".pt") and not Path(self.local_path).is_dir()
        return bool(_OPENAI_NAME.fullmatch(self.name))

    def config(self) -> dict[str, Any]:
        """The model's config.json, without its weights. OpenAI's sizes are known by name."""
        if self.is_from_openai:
            named = (
                shape for size, shape in _OPENAI_SHAPES.items() if size in Path(self.name).name
            )
            width, layers = next(named, _LARGEST_OPENAI_SHAPE)
            return {"model_type": OPENAI_TYPE, "d_model": width, "encoder_layers": layers}
        file = (
            self.download() / "config.json"
            if self.local_path
            else _hub_config(self.name, self.commit)
        )
        try:
            return dict(json.loads(file.read_text("utf-8")))
        except (ValueError, TypeError) as error:
            raise InputError(f"{file} is damaged ({first_line(error)}). Save it again.") from error

    def download(self) -> Path:
        """The model's folder or file, fetched unless it is already on disk."""
        if self.local_path:
            if self.is_gone:
                raise InputError(
                    f"The model at {self.local_path} is gone. Restore it, or name another."
                )
            return Path(self.local_path)
        if self.is_from_openai:
            return _download_from_openai(self.name)
        try:
            for weights in _WEIGHT_FILES:
                patterns = _SMALL_FILES + weights
                folder = snapshot_download(
                    self.name, revision=self.commit, allow_patterns=patterns, tqdm_class=_PatientBar
                )
                if any(Path(folder).glob(weights[0])):
                    return Path(folder)
        except (HfHubHTTPError, LocalEntryNotFoundError) as error:
            raise _unreachable(self.name, error) from error
        raise InputError(f"The model '{self.name}' has no weights that transformers can load.")


def locate_model(name: str, revision: str | None = None) -> Source:
    """Identify a model without loading it or fetching its weights."""
    path = Path(name).expanduser().resolve()
    if revision and (path.exists() or _OPENAI_NAME.fullmatch(name)):
        raise InputError(f"'{name}' has no revisions; only hub models do. Leave '{revision}' out.")
    if path.is_file() and path.suffix.lower() == ".pt":
        return Source(name, file_digest(path), str(path))
    if (path / "config.json").is_file():
        return Source(name, folder_digest(path, model_files(path)), str(path))
    if _OPENAI_NAME.fullmatch(name):
        return Source(name, _openai_url(name).split("/")[-2])
    if path.exists() or name.startswith((".", "/", "~")) or name.lower().endswith(".pt"):
        raise InputError(
            f"There is no model at {path}. Give a folder with a config.json, or a .pt file."
        )
    return Source(name, _hub_config(name, revision).parent.name)


def model_files(path: Path) -> list[Path]:
    """The files that make up a local model."""
    return (
        [f for f in path.iterdir() if f.suffix in _SNAPSHOT_SUFFIXES] if path.is_dir() else [path]
    )


def _hub_config(name: str, revision: str | None) -> Path:
    try:
        return Path(hf_hub_download(name, "config.json", revision=revision))
    except (HfHubHTTPError, HFValidationError, LocalEntryNotFoundError) as error:
        raise _unreachable(f"{name}@{revision}" if revision else name, error) from error


def _openai_url(name: str) -> str:
    import whisper

    return str(whisper._MODELS[name])


def _download_from_openai(name: str) -> Path:
    import whisper

    cache = Path.home() / ".cache" / "whisper"  # where openai-whisper itself keeps them
    try:
        return Path(whisper._download(_openai_url(name), str(cache), in_memory=False))
    except OSError as error:
        raise InputError(
            f"Could not download Whisper '{name}' from OpenAI ({first_line(error)}). "
            f"Give a .pt file, or use the hub's copy: --model openai/whisper-{name}."
        ) from error


def _unreachable(name: str, error: Exception) -> InputError:
    return InputError(
        f"Could not get the model '{name}' from huggingface.co ({first_line(error)}). Check the "
        "name, such as openai/whisper-small, and the network; a gated model needs `hf auth login`."
    )
