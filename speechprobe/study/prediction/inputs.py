"""The models and data sets of a prediction run, checked before any long work."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from corpora.errors import InputError
from corpora.responses.dataset import Dataset
from corpora.responses.opening import open_responses
from speechprobe.study.folder import Folder
from speechprobe.study.settings import Settings
from speechprobe.study.subjects import Subject, find_subjects


def added_up(folder: Folder, given: Mapping[str, Any]) -> Settings:
    """Models and data sets join those of earlier commands, whose scores are in the store."""
    if given.get("revision") and not given.get("model"):
        raise InputError("Give --revision together with its --model.")
    merged = {**given, "revision": []}
    merged["model"] = [
        {**model, "revision": revision}
        for model in given.get("model", ())
        for revision in ([] if model["revision"] else given.get("revision")) or [model["revision"]]
    ]
    for name in ("model", "data"):
        earlier = folder.remembered.get(name, [])
        merged[name] = earlier + [value for value in merged.get(name, []) if value not in earlier]
    return folder.settle(merged)


def open_inputs(folder: Folder, settings: Settings) -> tuple[list[Subject], list[Dataset]]:
    if not settings.data or not settings.model:
        raise InputError(
            "`predict` needs responses and a language model, as in --data PATH --model"
            " EleutherAI/pythia-70m."
        )
    if other := set(settings.control) - {"untrained", "none"}:
        raise InputError(
            f"`predict` has no control '{other.pop()}'. It runs untrained twins unless given"
            " --control none."
        )
    subjects = find_subjects(folder, settings.model, settings.revision)
    if speech := [subject.name for subject in subjects if subject.files.family != "text"]:
        raise InputError(
            f"`predict` reads text, and {speech[0]} is a speech model. Choose a language model."
        )
    datasets = [open_responses(Path(path), settings.first_scan) for path in settings.data]
    if len({dataset.name for dataset in datasets}) < len(datasets):
        raise InputError(
            "Two data sets have the same name. Rename one, or give each its own --out."
        )
    known = list(dict.fromkeys(measure for dataset in datasets for measure in dataset.measures))
    if unknown := set(settings.measure) - set(known):
        raise InputError(
            f"The data have no measure '{unknown.pop()}'. They have: {', '.join(known)}."
        )
    return subjects, datasets
