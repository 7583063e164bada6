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
from speechprobe.stats.formula import parse_formula
from speechprobe.study.folder import Folder
from speechprobe.study.settings import ALIGNERS, Model, Settings
from speechprobe.study.subjects import Subject, find_subjects

DEFAULT_MODEL = "openai/whisper-small"
SAMPLE_MODEL = "openai/whisper-tiny"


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
        if aligner in ALIGNERS:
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
