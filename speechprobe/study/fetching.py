"""`fetch`: downloading everything that a study will load."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from corpora.language.tagger import locate_tagger
from speechprobe.models.sources import ALIGNER_MODEL
from speechprobe.study.folder import Folder
from speechprobe.study.run import DEFAULT_MODEL
from speechprobe.study.settings import ALIGNERS, Model, Settings
from speechprobe.study.subjects import files_at_revision, find_subjects


def fetch_models(given: Mapping[str, Any]) -> Iterator[str]:
    """Reads no corpus and writes no run folder."""
    settings, unsaved = Settings.checked(given), Folder(Path())
    yield f"{settings.tagger}: {locate_tagger(settings.tagger)}"
    subjects = find_subjects(
        unsaved, settings.model or [Model(name=DEFAULT_MODEL)], settings.revision
    )
    wanted = [subject.files for subject in subjects]
    if settings.untrained_revision:
        wanted += [
            files_at_revision(unsaved, subject, settings.untrained_revision) for subject in subjects
        ]
    if settings.aligner in ALIGNERS:
        wanted.append(unsaved.locate(ALIGNER_MODEL))
    for files in dict.fromkeys(wanted):
        yield f"{files.name}: {files.download()}"
