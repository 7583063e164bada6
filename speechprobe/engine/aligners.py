"""The choice of aligner, and the form in which its results are stored."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from corpora.alignment import PHONES, Alignment
from corpora.errors import InputError, UnusableError
from corpora.io.contents import file_digest
from corpora.io.files import digest
from corpora.records import Drop, Segment
from speechprobe.align import CONFIDENCE_WEIGHTS, SOUND_WEIGHTS, VERSION
from speechprobe.align.imported import ImportedTimes
from speechprobe.models.catalogue import Catalogue
from speechprobe.models.loading import hold, prepare_torch
from speechprobe.models.protocol import Hardware
from speechprobe.models.sources import ALIGNER_MODEL, Source
from speechprobe.settings import ALIGNERS

_ALIGNMENT = TypeAdapter(Alignment)
_DEFAULT, IMPORTED = "ctc", "imported"


class Aligner(Protocol):
    def align(self, text: str, samples: NDArray[np.float32]) -> Alignment:
        """Raises UnusableError if the segment cannot be aligned at all."""


@dataclass(frozen=True)
class AlignerSpec:
    """Where word times come from: one of our aligners with its model, or the user's own files."""

    name: str
    source: Source | None = None
    imported: ImportedTimes | None = field(default=None, compare=False)
    # Only looked up if the user's files leave a segment out, so that they need no model.
    default: Callable[[], "AlignerSpec"] | None = field(default=None, compare=False)
    phones: bool = False  # ours are always stored, but take memory only if they are wanted
    dtype: str = "float32"

    @classmethod
    def of(
        cls,
        aligner: str,
        tier: str | None,
        catalogue: Catalogue,
        phones: bool = False,
        dtype: str = "float32",
    ) -> Self:
        """From the setting, which is checked before any long work."""
        if aligner == "whisperx" and phones:
            raise InputError("WhisperX finds no phones. Leave out --phones, or use --aligner ctc.")
        if aligner == "whisperx" and not find_spec("whisperx"):
            raise InputError(
                "WhisperX is not installed. Install speechprobe with its `whisperx` extra."
            )
        if aligner in ALIGNERS:
            return cls(aligner, catalogue.locate(ALIGNER_MODEL), phones=phones, dtype=dtype)
        if not Path(aligner).exists():
            raise InputError(
                f"--aligner '{aligner}' is not ctc, whisperx, or a path to TextGrids or a CTM file."
            )
        default = partial(cls.of, _DEFAULT, tier, catalogue, phones, dtype)
        return cls(IMPORTED, None, ImportedTimes(Path(aligner), tier), default, phones)

    @property
    def identity(self) -> str:
        fitted = [*map(file_digest, (SOUND_WEIGHTS, CONFIDENCE_WEIGHTS))]
        rounding = [self.dtype] if self.name == _DEFAULT and self.dtype != "float32" else []
        return digest(self.name, VERSION, self.source and (self.source.commit, fitted), *rounding)

    def ours(self) -> "AlignerSpec":
        """The default aligner, whichever this is."""
        return self.default() if self.default else replace(self, name=_DEFAULT)

    def from_record(self, segment: Segment, record: dict[str, Any]) -> Segment | Drop:
        """The segment with what `to_record` kept of it."""
        if "reason" in record:
            return Drop(segment.id, record["reason"], record["detail"])
        if self.source and not self.phones:
            record["tiers"].pop(PHONES, None)
        return replace(segment, alignment=_ALIGNMENT.validate_python(record))

    def load(self, hardware: Hardware, path: Path | None = None) -> Aligner:
        """Loaded once in each process. `path` is from the source's `download`."""

        def load() -> Aligner:
            assert self.source
            folder, device = path or self.source.download(), prepare_torch(hardware.device)
            if self.name == "whisperx":
                from speechprobe.align.whisperx import WhisperXAligner

                return WhisperXAligner(folder, device)
            from speechprobe.align.aligner import CtcAligner

            return CtcAligner(folder, device, self.dtype, hardware.batch_size)

        return hold((self.identity, hardware), load)


def to_record(outcome: Alignment | UnusableError) -> dict[str, Any]:
    if isinstance(outcome, UnusableError):
        return {"reason": outcome.reason, "detail": outcome.detail}
    return dict(_ALIGNMENT.dump_python(outcome, mode="json"))
