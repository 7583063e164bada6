"""From a model's name to its files, with the exact revision that a run records."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpora.errors import InputError, first_line
from corpora.io.contents import file_digest, folder_digest
from corpora.language.names import language_name
from speechprobe.models.downloads import (
    download_from_hub,
    download_from_openai,
    hub_config,
    openai_url,
)

ALIGNER_MODEL = "facebook/wav2vec2-base-960h"
OPENAI_TYPE = "openai-whisper"  # stands for the `model_type` that OpenAI's files lack

_ENGLISH_VOCABULARY = 51_864
_OPENAI_NAME = re.compile(r"(tiny|base|small|medium)(\.en)?|large(-v[123])?|(large-v3-)?turbo")
_OPENAI_SHAPES = {"tiny": (384, 4), "base": (512, 6), "small": (768, 12), "medium": (1024, 24)}
_LARGEST_OPENAI_SHAPE = (1280, 32)
_SNAPSHOT_SUFFIXES = {".json", ".txt", ".model", ".py", ".safetensors", ".bin"}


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

    @property
    def is_english_whisper(self) -> bool:
        if self.is_from_openai:
            return self.name.removesuffix(".pt").endswith(".en")
        config = {} if self.is_gone else self.config()
        return config.get("model_type") == "whisper" and config["vocab_size"] == _ENGLISH_VOCABULARY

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
            else hub_config(self.name, self.commit)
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
            return download_from_openai(self.name)
        return download_from_hub(self.name, self.commit)


def english_only(model: str, language: str) -> InputError:
    return InputError(
        f"{model} knows only English, and --language is {language_name(language)}. Choose a"
        " multilingual Whisper, whose name does not end in .en."
    )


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
        return Source(name, openai_url(name).split("/")[-2])
    if path.exists() or name.startswith((".", "/", "~")) or name.lower().endswith(".pt"):
        raise InputError(
            f"There is no model at {path}. Give a folder with a config.json, or a .pt file."
        )
    return Source(name, hub_config(name, revision).parent.name)


def model_files(path: Path) -> list[Path]:
    """The files that make up a local model."""
    return (
        [f for f in path.iterdir() if f.suffix in _SNAPSHOT_SUFFIXES] if path.is_dir() else [path]
    )
