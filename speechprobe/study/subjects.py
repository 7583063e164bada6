"""From the models that a study names to the checkpoints that it reads."""

from dataclasses import dataclass
from pathlib import Path

from speechprobe.models.sources import ModelFiles
from speechprobe.study.folder import Folder
from speechprobe.study.settings import Model
from textprobe.checkpoints import (
    COUNTS_FILE,
    choose_checkpoints,
    list_checkpoints,
    tokens_at_revision,
)


@dataclass(frozen=True)
class Subject:
    """A model, or one checkpoint of one, under the name that the tables give it."""

    name: str
    requested_revision: str | None
    files: ModelFiles
    tokens_seen: int | None = None
    training_counts: str | None = None

    @property
    def revision(self) -> str:
        return self.requested_revision or self.files.commit

    @property
    def checkpoint(self) -> tuple[str, str]:
        return self.name, self.revision


def find_subjects(folder: Folder, models: list[Model], revisions: list[str]) -> list[Subject]:
    """A training folder stands for its checkpoints; `revisions` apply to models that name none."""
    subjects = []
    for model in dict.fromkeys(models):
        path, wanted = Path(model.name), [model.revision] if model.revision else revisions
        counts = _training_counts(path)
        if list_checkpoints(path):
            subjects += [
                Subject(model.name, own.name, folder.locate(str(own)), tokens, counts)
                for tokens, own in choose_checkpoints(path, wanted).items()
            ]
            continue
        for revision in [*wanted] if wanted else [None]:
            tokens_seen = model.tokens_seen
            if tokens_seen is None:
                tokens_seen = tokens_at_revision(model.name, revision)
            files = folder.locate(model.name, revision)
            subjects.append(Subject(model.name, revision, files, tokens_seen, counts))
    return subjects


def files_at_revision(folder: Folder, subject: Subject, revision: str) -> ModelFiles:
    """Another checkpoint of the same model, on the hub or in its training folder."""
    [other] = find_subjects(folder, [Model(name=subject.name, revision=revision)], [])
    return other.files


def _training_counts(model: Path) -> str | None:
    """The counts of a folder made by `train`, for that folder or for one of its checkpoints."""
    for folder in (model, model.parent) if model.is_absolute() else ():
        if list_checkpoints(folder) and (folder / COUNTS_FILE).is_file():
            return str(folder / COUNTS_FILE)
    return None
