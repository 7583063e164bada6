"""The choice of aligner, and the form in which its results are stored."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from corpora.alignment import PHONES, Alignment
from corpora.errors import InputError, first_line
from corpora.io.contents import file_digest
from corpora.io.files import digest
from corpora.language.names import ENGLISH, language_name
from corpora.records import Drop, Segment
from speechprobe.align import VERSION
from speechprobe.align.english import CONFIDENCE_WEIGHTS, SOUND_WEIGHTS
from speechprobe.align.imported import ImportedTimes
from speechprobe.align.languages.models import DEFAULT_MODELS
from speechprobe.align.records import ALIGNMENT
from speechprobe.models.catalogue import Catalogue
from speechprobe.models.loading import hold, prepare_torch
from speechprobe.models.protocol import Hardware
from speechprobe.models.sources import ALIGNER_MODEL, Source
from speechprobe.settings.groups import ALIGNERS, AnnotationSettings

BY_PHONES, WHISPERX, ROMANISED = ALIGNERS
BY_LETTERS, IMPORTED = "letters", "imported"

_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(?<!\.ctm)(?<!\.textgrid)", re.IGNORECASE)
_CHOICES = "ctc, whisperx, romanised, a CTC model, or a path to TextGrids or a CTM file"
_OFFER = (
    "Give --aligner a CTC model's hub name or folder, or choose --aligner romanised: the English"
    " model on romanised text, whose times are rougher."
)


class Aligner(Protocol):
    def align(self, text: str, samples: NDArray[np.float32]) -> Alignment:
        """Raises UnusableError if the segment cannot be aligned at all."""


@dataclass(frozen=True)
class AlignerSpec:
    """Where word times come from: one of our aligners with its model, or the user's own files."""

    name: str
    source: Source | None = None
    imported: ImportedTimes | None = field(default=None, compare=False)
    phones: bool = False  # ours are always stored, but take memory only if they are wanted
    dtype: str = "float32"
    language: str = ENGLISH
    # `of` with the same arguments, so that another model is looked up only when it is needed.
    again: Callable[..., "AlignerSpec"] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def chosen(
        cls, settings: AnnotationSettings, catalogue: Catalogue, phones: bool = False
    ) -> Self:
        """As the settings have it, in the run's precision. A step may need `phones` too."""
        tier, dtype = getattr(settings, "tier", None), catalogue.speech_dtype(settings)
        phones = phones or settings.phones
        return cls.of(settings.aligner, tier, catalogue, phones, dtype, settings.language)

    @classmethod
    def of(
        cls,
        aligner: str,
        tier: str | None,
        catalogue: Catalogue,
        phones: bool = False,
        dtype: str = "float32",
        language: str = ENGLISH,
    ) -> Self:
        """From the setting, which is checked before any long work."""
        again = partial(
            cls.of, aligner=aligner, tier=tier, catalogue=catalogue, phones=phones, dtype=dtype
        )
        if names_times(aligner) and aligner not in catalogue.sources:
            if not Path(aligner).exists():
                raise InputError(f"--aligner '{aligner}' is not {_CHOICES}.")
            times = ImportedTimes(Path(aligner), tier)
            return cls(IMPORTED, None, times, phones, dtype, language, again)
        name, model = choose_model(aligner, language)
        _check(name, phones, language)
        with _offering_another(model, language):
            source = catalogue.locate(model)
        return cls(name, source, None, phones, dtype, language, again)

    @property
    def identity(self) -> str:
        if self.name in (BY_LETTERS, ROMANISED):
            assert self.source
            return digest(self.name, VERSION, self.source.commit, self.dtype, self.language)
        fitted = [*map(file_digest, (SOUND_WEIGHTS, CONFIDENCE_WEIGHTS))]
        rounding = [self.dtype] if self.name == BY_PHONES and self.dtype != "float32" else []
        return digest(self.name, VERSION, self.source and (self.source.commit, fitted), *rounding)

    def __getstate__(self) -> dict[str, Any]:
        """A worker looks nothing up, so it is spared the catalogue."""
        return vars(self) | {"again": None}

    def for_language(self, language: str) -> "AlignerSpec":
        """What aligns a language: the same choice, or the default where times are imported."""
        if self.again and self.imported:
            phones = self.phones and language == ENGLISH
            return self.again(aligner=BY_PHONES, phones=phones, language=language)
        return self.again(language=language) if self.again and language != self.language else self

    def ours(self, language: str | None = None) -> "AlignerSpec":
        """As `for_language`, but never WhisperX, which cannot search a long recording."""
        chosen = self.for_language(language or self.language)
        return replace(chosen, name=BY_PHONES) if chosen.name == WHISPERX else chosen

    def from_record(self, segment: Segment, record: dict[str, Any]) -> Segment | Drop:
        """The segment with what `to_record` kept of it."""
        if "reason" in record:
            return Drop(segment.id, record["reason"], record["detail"])
        if self.source and not self.phones:
            record["tiers"].pop(PHONES, None)
        return replace(segment, alignment=ALIGNMENT.validate_python(record))

    def download(self) -> Path:
        assert self.source
        with _offering_another(self.source.name, self.language):
            return self.source.download()

    def load(self, hardware: Hardware, path: Path | None = None) -> Aligner:
        """Loaded once in each process. `path` is from `download`, and spares a worker the hub."""

        def load() -> Aligner:
            folder, device = path or self.download(), prepare_torch(hardware.device)
            if self.name == WHISPERX:
                from speechprobe.align.whisperx import WhisperXAligner

                return WhisperXAligner(folder, device)
            from speechprobe.align.aligner import CtcAligner
            from speechprobe.align.languages.method import ByLetters

            method = None
            if self.name != BY_PHONES:
                method = ByLetters.of_model(folder, self.language, self.name == ROMANISED)
            return CtcAligner(folder, device, self.dtype, hardware.batch_size, method)

        return hold((self.identity, hardware), load)


def names_times(aligner: str) -> bool:
    """Whether the setting stands for the user's own times, and not for an aligner or a model."""
    if aligner in ALIGNERS:
        return False
    if (config := Path(aligner, "config.json")).is_file():
        return b'"model_type"' not in config.read_bytes()
    return Path(aligner).exists() or not _HUB_NAME.fullmatch(aligner)


def choose_model(aligner: str, language: str) -> tuple[str, str]:
    """The way of aligning, and the model's name, that a setting stands for in a language."""
    is_english = language == ENGLISH
    if aligner == WHISPERX:
        return WHISPERX, ALIGNER_MODEL
    if aligner in (ROMANISED, ALIGNER_MODEL) or (aligner == BY_PHONES and is_english):
        return BY_PHONES if is_english else ROMANISED, ALIGNER_MODEL
    if aligner == BY_PHONES and language not in DEFAULT_MODELS:
        raise InputError(f"There is no default aligner for {language_name(language)}. {_OFFER}")
    return BY_LETTERS, DEFAULT_MODELS[language] if aligner == BY_PHONES else aligner


def _check(name: str, phones: bool, language: str) -> None:
    if name == WHISPERX and language != ENGLISH:
        raise InputError("WhisperX is used only for English. Leave out --aligner whisperx.")
    if phones and language != ENGLISH:
        raise InputError(
            f"Phones are found only in English, not in {language_name(language)}. Do without"
            " them, or give --aligner TextGrids that have a tier of phones."
        )
    if phones and name != BY_PHONES:
        finder = "WhisperX" if name == WHISPERX else "That model"
        raise InputError(f"{finder} finds no phones. Leave out --phones, or use --aligner ctc.")
    if name == WHISPERX and not find_spec("whisperx"):
        raise InputError(
            "WhisperX is not installed. Install speechprobe with its `whisperx` extra."
        )


@contextmanager
def _offering_another(model: str, language: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if model == ALIGNER_MODEL:
            raise
        cause = first_line(error.__cause__ or error).rstrip(".")
        if model == DEFAULT_MODELS.get(language):
            problem = f"Could not get {model}, the aligner for {language_name(language)} ({cause})."
            raise InputError(f"{problem} {_OFFER}") from error
        raise InputError(
            f"--aligner '{model}' is no path, and no model that can be had ({cause}). Give"
            f" {_CHOICES}."
        ) from error
