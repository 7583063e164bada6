"""Absolute paths: following them when a run has moved, and keeping them out of what it shows."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from corpora.ledger import Ledger
from corpora.records import Drop

_OTHER_FOLDERS = re.compile(r"(?<![^\s'\"(])(?:[A-Za-z]:)?[/\\](?:[^/\\\n]+[/\\])+")


def relocated(value: Any, before: Path, now: Path) -> Any:
    """JSON data with each absolute path moved along with its run folder, where that finds a file.

    So a project that is copied whole uses its own corpus, and a run that moves alone finds the old.
    """
    if isinstance(value, dict):
        return {relocated(k, before, now): relocated(v, before, now) for k, v in value.items()}
    if isinstance(value, list):
        return [relocated(part, before, now) for part in value]
    if not isinstance(value, str) or Path(value).anchor != before.anchor or before == now:
        return value
    moved = Path(os.path.normpath(now / os.path.relpath(value, before)))
    return str(moved) if moved.exists() or Path(value).is_relative_to(before) else value


def is_same_setting(now: Any, before: Any) -> bool:
    """Equality, in which a path that is not on this machine is known by its last parts."""
    if isinstance(now, dict) and isinstance(before, dict):
        return now.keys() == before.keys() and all(is_same_setting(now[k], before[k]) for k in now)
    if isinstance(now, list) and isinstance(before, list):
        return len(now) == len(before) and all(map(is_same_setting, now, before))
    if now == before or not (isinstance(now, str) and isinstance(before, str)):
        return bool(now == before)
    ending = tuple(part for part in Path(now).parts if part != "..")
    is_lost = Path(before).is_absolute() and not Path(now).is_absolute()
    return is_lost and Path(before).parts[-len(ending) :] == ending


def without_folders(ledgers: Iterable[Ledger], inputs: Iterable[Path]) -> list[Ledger]:
    """Paths in the drops' details start at the input that holds them, or else are bare names."""
    folders = sorted({str(path.parent) for path in inputs if path.parent.name}, reverse=True)

    def shortened(drop: Drop) -> Drop:
        if os.sep not in (detail := drop.detail):
            return drop
        for folder in folders:
            detail = detail.replace(folder + os.sep, "")
        return replace(drop, detail=_OTHER_FOLDERS.sub("", detail))

    return [replace(ledger, listed=[*map(shortened, ledger.listed)]) for ledger in ledgers]
