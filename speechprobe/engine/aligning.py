"""Each segment's alignment, computed or imported only where the store lacks it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from corpora.alignment import Alignment
from corpora.errors import InputError, UnusableError
from corpora.io.audio import Decoded, decode
from corpora.io.clock import SAMPLE_RATE
from corpora.io.contents import audio_digest, file_digest
from corpora.io.files import digest
from corpora.io.textgrids import Interval
from corpora.records import Drop, Segment
from speechprobe.align import BOUNDARY_WEIGHTS
from speechprobe.align.imported import ImportedTimes, match_to_transcript
from speechprobe.engine.store import RecordStore, Store
from speechprobe.engine.workers import Workers, check_delivered
from speechprobe.models.catalogue import Catalogue
from speechprobe.models.loading import hold, prepare_torch
from speechprobe.models.protocol import Hardware
from speechprobe.models.sources import ALIGNER_MODEL, Source
from speechprobe.settings import ALIGNERS

_ALIGNMENT = TypeAdapter(Alignment)


class Aligner(Protocol):
    def align(self, text: str, samples: NDArray[np.float32]) -> Alignment:
        """Raises UnusableError if the segment cannot be aligned at all."""


@dataclass(frozen=True)
class AlignerSpec:
    """Where word times come from: one of our aligners with its model, or the user's own files."""

    name: str
    source: Source | None = None
    imported: ImportedTimes | None = field(default=None, compare=False)

    @classmethod
    def of(cls, aligner: str, tier: str | None, catalogue: Catalogue) -> Self:
        """From the setting, which is checked before any long work."""
        if aligner == "whisperx" and not find_spec("whisperx"):
            raise InputError(
                "WhisperX is not installed. Install speechprobe with its `whisperx` extra."
            )
        if aligner in ALIGNERS:
            return cls(aligner, catalogue.locate(ALIGNER_MODEL))
        if not Path(aligner).exists():
            raise InputError(
                f"--aligner '{aligner}' is not ctc, whisperx, or a path to TextGrids or a CTM file."
            )
        return cls("imported", imported=ImportedTimes(Path(aligner), tier))

    @property
    def identity(self) -> str:
        return digest(
            self.name, self.source and (self.source.commit, file_digest(BOUNDARY_WEIGHTS))
        )

    def load(self, hardware: Hardware, path: Path | None = None) -> Aligner:
        """Loaded once in each process. `path` is from the source's `download`."""

        def load() -> Aligner:
            assert self.source
            folder, device = path or self.source.download(), prepare_torch(hardware.device)
            if self.name == "whisperx":
                from speechprobe.align.whisperx import WhisperXAligner

                return WhisperXAligner(folder, device)
            from speechprobe.align.aligner import CtcAligner

            return CtcAligner(folder, device)

        return hold((self.identity, hardware), load)


@dataclass(frozen=True)
class _Job:
    store: RecordStore
    segments: dict[str, Segment]  # by key in the store
    imported: dict[str, list[Interval]]
    aligner: AlignerSpec
    path: Path | None
    hardware: Hardware

    @property
    def size(self) -> int:
        return sum(len(segment.text) for segment in self.segments.values())

    def prepare(self) -> dict[str, Decoded]:
        return {key: decode(segment) for key, segment in self.segments.items()}

    def forward(self, prepared: dict[str, Decoded]) -> dict[str, Any]:
        return {key: self._record(key, audio) for key, audio in prepared.items()}

    def write(self, output: dict[str, Any]) -> None:
        self.store.write(output)

    def _record(self, key: str, audio: Decoded) -> Any:
        text = self.segments[key].text
        try:
            if isinstance(audio, UnusableError):
                raise audio
            if self.aligner.source:
                alignment = self.aligner.load(self.hardware, self.path).align(text, audio)
            else:
                alignment = match_to_transcript(text, self.imported[key], len(audio) / SAMPLE_RATE)
        except UnusableError as error:
            return {"reason": error.reason, "detail": error.detail}
        return _ALIGNMENT.dump_python(alignment, mode="json")


def align_segments(
    segments: Iterable[Segment],
    aligner: AlignerSpec,
    store: Store,
    workers: Workers,
    others: Iterable[Segment] = (),
) -> dict[str, Segment | Drop]:
    """By id, each segment with its `alignment`, or the reason that it has none.

    `others` are the rest of the corpus. Times filed under a file name that it repeats are not used.
    """
    segments = sorted(segments, key=lambda segment: (segment.recording, segment.id))
    ambiguous = _shared_stems([*segments, *others]) if aligner.imported else set()
    outcomes: dict[str, Segment | Drop] = {}
    keyed, imported = {}, {}
    for segment in segments:
        assert segment.audio
        try:
            is_shared = Path(segment.audio.path).stem in ambiguous
            intervals = aligner.imported.intervals(segment, is_shared) if aligner.imported else []
        except UnusableError as error:
            outcomes[segment.id] = Drop.because(segment.id, error)
            continue
        times = [*map(astuple, intervals)]
        key = digest(segment.id, audio_digest(segment.audio), segment.text, times)
        keyed[key], imported[key] = segment, intervals

    stored = RecordStore(store, "align", aligner.identity)
    if missing := [key for key in keyed if key not in stored]:
        path, size = aligner.source.download() if aligner.source else None, workers.segments_per_job
        light = replace(aligner, imported=None)  # a job needs only its own segments' times
        shards = [missing[first : first + size] for first in range(0, len(missing), size)]
        parts = [({k: keyed[k] for k in keys}, {k: imported[k] for k in keys}) for keys in shards]
        workers.run(
            [_Job(stored, *part, light, path, workers.hardware) for part in parts], "Aligning"
        )
        stored.refresh()
        check_delivered(all(key in stored for key in missing))

    for key, record in stored.read(keyed).items():
        segment = keyed[key]
        outcomes[segment.id] = (
            Drop(segment.id, record["reason"], record["detail"])
            if "reason" in record
            else replace(segment, alignment=_ALIGNMENT.validate_python(record))
        )
    return outcomes


def _shared_stems(segments: Iterable[Segment]) -> set[str]:
    paths = {segment.audio.path for segment in segments if segment.audio}
    return {stem for stem, count in Counter(Path(path).stem for path in paths).items() if count > 1}
