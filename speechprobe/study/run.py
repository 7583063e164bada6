"""One run: its folder, settings, corpus and models, all checked before any long work."""

from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from corpora.errors import InputError, UnusableError
from corpora.items import Experiment
from corpora.opening import SAMPLE, open_corpus
from corpora.records import Corpus, Entries
from speechprobe.align.imported import ImportedTimes
from speechprobe.backend.keys import Key
from speechprobe.backend.stats.formula import parse_formula
from speechprobe.study.folder import Folder
from speechprobe.study.hub import ModelFiles
from speechprobe.study.settings import Model, Settings
from textprobe.checkpoints import COUNTS_FILE, list_checkpoints, tokens_at_revision

DEFAULT_MODEL = "openai/whisper-small"
SAMPLE_MODEL = "openai/whisper-tiny"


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


@dataclass
class Run:
    folder: Folder
    settings: Settings
    # For `analyze` and `report`: what has been probed, whose other components are not wanted.
    probed: list[Key] = field(default_factory=list)

    @cached_property
    def corpus(self) -> Corpus:
        settings = self.settings
        if settings.corpus is None:
            raise InputError(
                f"{self.folder.path} analyses a table of logits, and has no corpus to read."
            )
        return open_corpus(settings.corpus, settings.read_options(self.folder.store / "audio"))

    def entries(self) -> Entries:
        return islice(self.corpus.entries(), self.settings.max_documents)

    @property
    def is_sample(self) -> bool:
        return self.settings.corpus == SAMPLE

    @property
    def experiments(self) -> list[Experiment]:
        default: list[Experiment] = (
            ["standalone"] if self.corpus.is_speech else ["standalone", "subword"]
        )
        return list(dict.fromkeys(self.settings.experiment)) or default

    @property
    def min_per_phrase(self) -> int:
        return self.settings.min_per_phrase or (5 if self.corpus.is_speech else 20)

    @cached_property
    def imported_times(self) -> ImportedTimes | None:
        aligner = self.settings.aligner
        if aligner == "whisperx" and not find_spec("whisperx"):
            raise InputError(
                "WhisperX is not installed. Install speechprobe with its `whisperx` extra."
            )
        if aligner in ("ctc", "whisperx"):
            return None
        if not Path(aligner).exists():
            raise InputError(
                f"--aligner '{aligner}' is not ctc, whisperx, or a path to TextGrids or a CTM file."
            )
        return ImportedTimes(Path(aligner), self.settings.tier)

    @cached_property
    def subjects(self) -> list[Subject]:
        models = self.settings.model
        if not models and not self.corpus.is_speech:
            raise InputError(
                "A text corpus needs a language model. Name one, as in --model"
                " EleutherAI/pythia-70m."
            )
        default = Model(name=SAMPLE_MODEL if self.is_sample else DEFAULT_MODEL)
        subjects = find_subjects(self.folder, models or [default], self.settings.revision)
        for subject in subjects:
            if subject.files.family != "text" and not self.corpus.is_speech:
                raise InputError(
                    f"{subject.name} needs audio, and this corpus is text. Choose a language model."
                )
        if not any(map(self.components, subjects)):
            has = ", ".join(subjects[0].files.components)
            raise InputError(
                f"{subjects[0].name} has no {self.settings.component[0]}. It has: {has}."
            )
        return subjects

    def components(self, subject: Subject) -> list[str]:
        probed = [key.component for key in self.probed if key.model == subject.name]
        wanted = [*self.settings.component] or probed
        return [name for name in subject.files.components if not wanted or name in wanted]

    def check_formulas(self) -> list[str]:
        """The cause for each formula that cannot be parsed; the other results will still come."""
        causes = []
        for formula in self.settings.formula:
            try:
                parse_formula(formula)
            except UnusableError as error:
                causes.append(f"'{formula}' will not be fitted: {error}.")
        return causes


def find_subjects(folder: Folder, models: list[Model], revisions: list[str]) -> list[Subject]:
    """A training folder stands for its checkpoints; `revisions` apply to models that name none."""
    subjects = []
    for model in dict.fromkeys(models):
        path = Path(model.name)
        trained_on = next(
            (str(f) for f in (path / COUNTS_FILE, path.parent / COUNTS_FILE) if _beside(f, path)),
            None,
        )
        wanted = [model.revision] if model.revision else revisions
        if checkpoints := list_checkpoints(path):
            if unknown := set(wanted) - {checkpoint.name for checkpoint in checkpoints.values()}:
                raise InputError(
                    f"{path} has no checkpoint '{min(unknown)}'. Its folders name those that it"
                    " has."
                )
            subjects += [
                Subject(model.name, own.name, folder.locate(str(own)), tokens, trained_on)
                for tokens, own in checkpoints.items()
                if not wanted or own.name in wanted
            ]
            continue
        for revision in [*wanted] if wanted else [None]:
            tokens = (
                tokens_at_revision(model.name, revision)
                if model.tokens_seen is None
                else model.tokens_seen
            )
            files = folder.locate(model.name, revision)
            subjects.append(Subject(model.name, revision, files, tokens, trained_on))
    return subjects


def _beside(counts: Path, model: Path) -> bool:
    return model.is_absolute() and counts.is_file() and bool(list_checkpoints(counts.parent))
