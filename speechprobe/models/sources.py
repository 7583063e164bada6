"""From a model's name to its files, with the exact revision that a run records."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import tqdm

from corpora.errors import InputError, first_line
from corpora.io.files import stamp

ALIGNER_MODEL = "facebook/wav2vec2-base-960h"

Family = Literal["openai-whisper", "whisper", "wav2vec2", "text"]

_OPENAI_NAME = re.compile(r"(tiny|base|small|medium)(\.en)?|large(-v[123])?|(large-v3-)?turbo")
_FAMILIES: dict[str, Family] = {
    "whisper": "whisper",
    "wav2vec2": "wav2vec2",
    "hubert": "wav2vec2",
    "wavlm": "wav2vec2",
}
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.tiktoken", "*.py"]
_WEIGHT_FILES = (["model*.safetensors"], ["pytorch_model*.bin"])  # in order of preference
_SNAPSHOT_SUFFIXES = {".json", ".txt", ".model", ".py", ".safetensors", ".bin"}


class _PatientBar(tqdm):
    """Shows only once a download takes a while, and so never for a model that is already here."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"delay": 1})  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class ModelFiles:
    """`commit` is a hub commit, or a stamp of the local files."""

    name: str
    commit: str
    family: Family
    local_path: str | None = None

    @property
    def components(self) -> tuple[str, ...]:
        return {"text": ("text",), "wav2vec2": ("encoder",)}.get(
            self.family, ("encoder", "decoder")
        )

    def download(self) -> Path:
        """The model's folder or file, fetched unless it is already on disk."""
        if self.local_path:
            if not Path(self.local_path).exists():
                raise InputError(
                    f"The model at {self.local_path} is gone. Restore it, or name another."
                )
            return Path(self.local_path)
        if self.family == "openai-whisper":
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


def read_config(files: ModelFiles) -> dict[str, Any]:
    """A transformers model's config.json, without its weights."""
    folder = (
        files.local_path
        or Path(hf_hub_download(files.name, "config.json", revision=files.commit)).parent
    )
    config: dict[str, Any] = json.loads(Path(folder, "config.json").read_text("utf-8"))
    return config


def locate_model(name: str, revision: str | None = None) -> ModelFiles:
    """Identify a model without loading it or fetching its weights."""
    path = Path(name).expanduser().resolve()
    if revision and (path.exists() or _OPENAI_NAME.fullmatch(name)):
        raise InputError(f"'{name}' has no revisions; only hub models do. Leave '{revision}' out.")
    if path.is_file() and path.suffix.lower() == ".pt":
        return ModelFiles(name, stamp([path]), "openai-whisper", str(path))
    if (path / "config.json").is_file():
        files = [file for file in path.iterdir() if file.suffix in _SNAPSHOT_SUFFIXES]
        return ModelFiles(name, stamp(files), _family(path / "config.json"), str(path))
    if _OPENAI_NAME.fullmatch(name):
        return ModelFiles(name, _openai_url(name).split("/")[-2], "openai-whisper")
    if path.exists() or name.startswith((".", "/", "~")) or name.lower().endswith(".pt"):
        raise InputError(
            f"There is no model at {path}. Give a folder with a config.json, or a .pt file."
        )
    try:
        config = Path(hf_hub_download(name, "config.json", revision=revision))
    except (HfHubHTTPError, HFValidationError, LocalEntryNotFoundError) as error:
        raise _unreachable(f"{name}@{revision}" if revision else name, error) from error
    return ModelFiles(name, config.parent.name, _family(config))


def _family(config: Path) -> Family:
    return _FAMILIES.get(json.loads(config.read_text("utf-8")).get("model_type"), "text")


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
