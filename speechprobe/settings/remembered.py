"""Joining the settings that a run folder remembers to those that the user gives now."""

import json
import logging
from collections.abc import Mapping
from typing import Any

from corpora.errors import InputError
from speechprobe.settings.declaring import Settings
from speechprobe.settings.given import Given

EVERYTHING = "everything"

_SOURCES = ("corpus", "logits")  # a folder stays with these

log = logging.getLogger(__name__)


def recall(kind: type[Settings], remembered: Mapping[str, Any], given: Given) -> dict[str, Any]:
    """The remembered settings that still count and are not defaults. They are printed."""
    forgotten = forgotten_names(kind, given)
    if given.has_study_file:
        return {}
    stated = {*given.values, *kind.ended_by(given.values)}
    defaults = kind.checked({}).remembered()
    recalled = {
        name: value
        for name, value in remembered.items()
        if name in defaults and value != defaults[name] and name not in stated | forgotten
    }
    if shown := [_spelled(name, value) for name, value in recalled.items() if name not in _SOURCES]:
        log.warning("Remembered: %s. To clear one, add --forget NAME.", "; ".join(shown))
    return recalled


def forgotten_names(kind: type[Settings], given: Given) -> set[str]:
    names = {name.lower().strip("- ").replace("-", "_") for name in given.values.get("forget", ())}
    for name in sorted(names - {EVERYTHING}):
        if name not in kind.model_fields:
            raise InputError(f"--forget: {kind.no_such_setting(name)}")
        if name in _SOURCES:
            raise InputError(f"A run folder stays with its {name}. Choose another --out.")
    return set(kind.model_fields) - set(_SOURCES) if EVERYTHING in names else names


def _spelled(name: str, value: Any) -> str:
    if name == "model":
        value = ["@".join(filter(None, (model["name"], model["revision"]))) for model in value]
    return f"{name} = {json.dumps(value, ensure_ascii=False)}"
