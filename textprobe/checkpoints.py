"""The checkpoints of a training run, here or on the hub, and how many tokens each has seen."""

import re
from collections.abc import Collection
from pathlib import Path

from corpora.errors import InputError

COUNTS_FILE = "counts.csv"
RECORD_FILE = "training.json"

_FOLDER = re.compile(r"tokens-(\d+)")
_PYTHIA_TOKENS_PER_STEP = 1_024 * 2_048


def checkpoint_path(folder: Path, tokens: int) -> Path:
    return folder / f"tokens-{tokens:011d}"


def list_checkpoints(folder: Path) -> dict[int, Path]:
    """By tokens seen, in order; empty unless `folder` was made by `train`."""
    if not (folder / RECORD_FILE).is_file():
        return {}
    return {
        int(match[1]): path
        for path in sorted(folder.iterdir())
        if (match := _FOLDER.fullmatch(path.name))
    }


def choose_checkpoints(folder: Path, revisions: Collection[str]) -> dict[int, Path]:
    """Those named, with or without the zeros that pad a folder's name; all if none is named."""
    checkpoints, wanted = list_checkpoints(folder), set()
    for revision in revisions:
        match = _FOLDER.fullmatch(revision)
        if not match or int(match[1]) not in checkpoints:
            names = [f"tokens-{tokens}" for tokens in checkpoints]
            listed = ", ".join(names if len(names) <= 10 else [*names[:8], "...", names[-1]])
            raise InputError(f"{folder} has no checkpoint '{revision}'. It has: {listed}.")
        wanted.add(int(match[1]))
    return {tokens: path for tokens, path in checkpoints.items() if not wanted or tokens in wanted}


def tokens_at_revision(model: str, revision: str | None) -> int | None:
    """From names such as Pythia's `step1000` and OLMo's `step1000-tokens4B`."""
    if billions := re.search(r"tokens(\d+)B", revision or ""):
        return int(billions[1]) * 10**9
    if "pythia" in model.lower() and (step := re.fullmatch(r"step(\d+)", revision or "")):
        return int(step[1]) * _PYTHIA_TOKENS_PER_STEP
    return None


def training_counts(model: Path) -> Path | None:
    """The counts of a folder made by `train`, for that folder or for one of its checkpoints."""
    for folder in (model, model.parent) if model.is_absolute() else ():
        if list_checkpoints(folder) and (folder / COUNTS_FILE).is_file():
            return folder / COUNTS_FILE
    return None
