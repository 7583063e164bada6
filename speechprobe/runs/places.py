"""Absolute paths: following them when a run has moved, and keeping them out of what it shows."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from corpora.ledger import Ledger
from corpora.records import Drop

_OTHER_FOLDERS = re.compile(r"(?<![^\s'\"(])(?:[A-Za-z]:)?[/\\](?:[^/\\\n]+[/\\])+")


@dataclass(frozen=True)
class Move:
    """A run folder that was written at `before` and is found at `now`.

    If all its inputs are in the same places relative to it, the project was copied whole and uses
    its own. Otherwise only an input that is gone from its old place is looked for in the new.
    """

    before: Path
    now: Path
    is_whole: bool = False

    @classmethod
    def of(cls, before: Path, now: Path, settings: Any) -> Self:
        move = cls(before, now)
        present = [
            Path(path) for path in _strings(settings) if move._is_path(path) and Path(path).exists()
        ]
        return cls(before, now, all(move._beside(path).exists() for path in present))

    def follow(self, value: Any) -> Any:
        """JSON data with each absolute path as it is now."""
        if isinstance(value, dict):
            return {self.follow(name): self.follow(part) for name, part in value.items()}
        if isinstance(value, list):
            return [self.follow(part) for part in value]
        if not isinstance(value, str) or not self._is_path(value):
            return value
        old, new = Path(value), self._beside(Path(value))
        has_moved = new.exists() and (self.is_whole or not old.exists())
        return str(new) if has_moved or old.is_relative_to(self.before) else value

    def _is_path(self, value: str) -> bool:
        return self.before != self.now and Path(value).anchor == self.before.anchor

    def _beside(self, path: Path) -> Path:
        return Path(os.path.normpath(self.now / os.path.relpath(path, self.before)))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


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
    return is_lost and not Path(before).exists() and Path(before).parts[-len(ending) :] == ending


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
