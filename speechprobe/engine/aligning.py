"""Each segment's alignment, computed or imported only where the store lacks it."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from corpora.alignment import PHONES, Alignment
from corpora.errors import InputError, UnusableError
from corpora.io.audio import Decoded, decode
from corpora.io.clock import SAMPLE_RATE
from corpora.io.contents import audio_digest, file_digest
from corpora.io.files import digest
from corpora.io.tiers import Interval
from corpora.language.transcripts.matching import match_to_transcript
from corpora.records import Drop, Segment
from speechprobe.align import CONFIDENCE_WEIGHTS, SOUND_WEIGHTS, VERSION
from speechprobe.align.imported import ImportedTimes
from speechprobe.engine.store import RecordStore, Store
from speechprobe.engine.workers import Workers, check_delivered
from speechprobe.models.catalogue import Catalogue
from speechprobe.models.loading import hold, prepare_torch
from speechprobe.models.protocol import Hardware
from speechprobe.models.sources import ALIGNER_MODEL, Source
from speechprobe.settings import ALIGNERS

_ALIGNMENT = TypeAdapter(Alignment)
_DEFAULT, _IMPORTED = "ctc", "imported"

log = logging.getLogger(__name__)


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

    @classmethod
    def of(cls, aligner: str, tier: str | None, catalogue: Catalogue, phones: bool = False) -> Self:
        """From the setting, which is checked before any long work."""
        if aligner == "whisperx" and phones:
            raise InputError("WhisperX finds no phones. Leave out --phones, or use --aligner ctc.")
        if aligner == "whisperx" and not find_spec("whisperx"):
            raise InputError(
                "WhisperX is not installed. Install speechprobe with its `whisperx` extra."
            )
        if aligner in ALIGNERS:
            return cls(aligner, catalogue.locate(ALIGNER_MODEL), phones=phones)
        if not Path(aligner).exists():
            raise InputError(
                f"--aligner '{aligner}' is not ctc, whisperx, or a path to TextGrids or a CTM file."
            )
        default = partial(cls.of, _DEFAULT, tier, catalogue, phones)
        return cls(_IMPORTED, imported=ImportedTimes(Path(aligner), tier), default=default)

    @property
    def identity(self) -> str:
        fitted = [*map(file_digest, (SOUND_WEIGHTS, CONFIDENCE_WEIGHTS))]
        return digest(self.name, VERSION, self.source and (self.source.commit, fitted))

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
        segment = self.segments[key]
        text = segment.text
        try:
            if isinstance(audio, UnusableError):
                raise audio
            if self.aligner.source:
                alignment = self.aligner.load(self.hardware, self.path).align(text, audio)
            elif segment.alignment and not self.imported[key]:
                alignment = segment.alignment  # decoding showed that its audio is there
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

    Times come from the user's files; else from the corpus's own, unless WhisperX was asked for;
    else from the aligner. `others` are the rest of the corpus: times filed under a file name that
    it repeats are not used.
    """
    segments = sorted(segments, key=lambda segment: (segment.recording, segment.id))
    outcomes: dict[str, Segment | Drop] = {
        s.id: Drop(s.id, "sentence has not been found in its recording")
        for s in segments
        if s.audio and s.audio.sentence is not None
    }
    segments = [segment for segment in segments if segment.id not in outcomes]
    imported = _look_up(segments, aligner.imported, others) if aligner.imported else {}
    timed, untimed, times = [], [], {}
    for segment in segments:
        found = imported.get(segment.id, [])
        if isinstance(found, Drop):
            outcomes[segment.id] = found
        elif found or (segment.alignment and aligner.name != "whisperx"):
            timed.append(segment)
            times[segment.id] = found
        else:
            untimed.append(replace(segment, alignment=None))
    if timed:
        outcomes |= _align(timed, AlignerSpec(_IMPORTED), times, store, workers)
    if untimed and aligner.default:
        log.info("%s segments have no imported times, so they are aligned.", f"{len(untimed):,}")
        aligner = aligner.default()
    return outcomes | (_align(untimed, aligner, {}, store, workers) if untimed else {})


def _look_up(
    segments: Sequence[Segment], times: ImportedTimes, others: Iterable[Segment]
) -> dict[str, list[Interval] | Drop]:
    corpus = [*segments, *others]
    if corpus and not any(map(times.names, corpus)):
        raise InputError(
            f"{times.path} has no imported times for any segment. Name each file, or each line"
            f" of a CTM file, after its segment or recording, such as '{corpus[0].id}'."
        )
    ambiguous = _shared_stems(corpus)
    found: dict[str, list[Interval] | Drop] = {}
    for segment in segments:
        assert segment.audio
        try:
            found[segment.id] = times.intervals(segment, Path(segment.audio.path).stem in ambiguous)
        except UnusableError as error:
            found[segment.id] = Drop.because(segment.id, error)
    return found


def _align(
    segments: Sequence[Segment],
    aligner: AlignerSpec,
    times: Mapping[str, list[Interval]],
    store: Store,
    workers: Workers,
) -> dict[str, Segment | Drop]:
    keyed, imported = {}, {}
    for segment in segments:
        assert segment.audio
        intervals = times.get(segment.id, [])
        given = [*map(astuple, intervals)] or (segment.alignment and astuple(segment.alignment))
        key = digest(segment.id, audio_digest(segment.audio), segment.text, given or [])
        keyed[key], imported[key] = segment, intervals

    stored = RecordStore(store, "align", aligner.identity)
    if missing := [key for key in keyed if key not in stored]:
        path, size = aligner.source.download() if aligner.source else None, workers.segments_per_job
        shards = [missing[first : first + size] for first in range(0, len(missing), size)]
        parts = [({k: keyed[k] for k in keys}, {k: imported[k] for k in keys}) for keys in shards]
        workers.run(
            [_Job(stored, *part, aligner, path, workers.hardware) for part in parts], "Aligning"
        )
        stored.refresh()
        check_delivered(all(key in stored for key in missing))

    outcomes: dict[str, Segment | Drop] = {}
    for key, record in stored.read(keyed).items():
        segment = keyed[key]
        if aligner.source and not aligner.phones:
            record.get("tiers", {}).pop(PHONES, None)
        outcomes[segment.id] = (
            Drop(segment.id, record["reason"], record["detail"])
            if "reason" in record
            else replace(segment, alignment=_ALIGNMENT.validate_python(record))
        )
    return outcomes


def _shared_stems(segments: Iterable[Segment]) -> set[str]:
    paths = {segment.audio.path for segment in segments if segment.audio}
    return {stem for stem, count in Counter(Path(path).stem for path in paths).items() if count > 1}
