"""What the user gave, in a study file and as flags, with paths that hold from any folder."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from corpora.errors import InputError
from corpora.io.files import open_text
from speechprobe.study.settings import ALIGNERS, Settings

# The settings that may be paths, each with the words that mean something else there.
_PATH_SETTINGS = {
    "corpus": ("sample",),
    "aligner": ALIGNERS,
    "counts": ("packaged", "corpus", "infini-gram"),
    **dict.fromkeys(("logits", "tagger", "data"), ()),
}


def gather_settings(study: Path | None, flags: Mapping[str, Any]) -> dict[str, Any]:
    """What the user gave: the study file's settings, overridden by flags, with absolute paths."""
    given = _anchored(_read_study(study), study.parent) if study else {}
    flags = _anchored(
        {name: value for name, value in flags.items() if value is not None}, Path.cwd()
    )
    if "counts" in flags and "model" in given:
        given["model"] = [{**model, "counts": None} for model in given["model"]]
    return given | flags


def _read_study(path: Path) -> dict[str, Any]:
    if path.is_dir() or (path.exists() and path.suffix.lower() != ".toml"):
        raise InputError(
            f"{path} is not a .toml study file. A corpus goes after --corpus, a run after --out."
        )
    with open_text(path) as stream:
        try:
            values = tomllib.loads(stream.read())
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}.") from error
    return {name.lower().replace("-", "_"): value for name, value in values.items()}


def _anchored(values: Mapping[str, Any], base: Path) -> dict[str, Any]:
    """Checked values, with paths made absolute from `base` so that they hold later."""

    def anchor(value: Any, setting: str) -> Any:
        if isinstance(value, list):
            return [anchor(part, setting) for part in value]
        if value is None or value in _PATH_SETTINGS.get(setting, ()):
            return value
        path = base / Path(value).expanduser()
        return str(path.resolve()) if path.exists() else value

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [*map(plain, value)]
        return str(value) if isinstance(value, Path) else value

    checked = Settings.checked({name: plain(value) for name, value in values.items()})
    result = checked.model_dump(mode="json", include=set(values))
    result |= {name: anchor(result[name], name) for name in _PATH_SETTINGS if name in result}
    for model in result.get("model", ()):
        model.update(name=anchor(model["name"], "model"), counts=anchor(model["counts"], "counts"))
    if result.get("out"):
        result["out"] = str(base / Path(result["out"]).expanduser())
    return result
