"""Each segment's word times, computed or imported only where the store lacks them."""

from collections.abc import Collection
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from corpora.alignment import Timed
from corpora.errors import UnusableError
from corpora.io.audio import Decoded, audio_stamp, decode
from corpora.io.clock import SAMPLE_RATE
from corpora.io.files import digest, digest_bytes
from corpora.io.textgrids import Interval
from corpora.items import Item
from corpora.records import Drop, Segment
from speechprobe.align import BOUNDARY_WEIGHTS
from speechprobe.align.imported import match_to_transcript
from speechprobe.backend.store import RecordStore
from speechprobe.models.sources import ALIGNER_MODEL
from speechprobe.study.machine.loading import Hardware, get_aligner
from speechprobe.study.machine.workers import Workers, check_delivered
from speechprobe.study.run import Run


@dataclass(frozen=True)
class Timing:
    segment: Segment
    words: list[Timed]
    duration: float
    audio_stamp: str

    def index_of(self, item: Item) -> int | None:
        return next(
            (i for i, word in enumerate(self.words) if word.char_start == item.char_start), None
        )


@dataclass(frozen=True)
class _Job:
    store: RecordStore
    segments: dict[str, Segment]
    imported: dict[str, list[Interval]]
    aligner: tuple[str, Path, Hardware] | None

    @property
    def size(self) -> int:
        return sum(len(segment.text) for segment in self.segments.values())

    def load(self) -> dict[str, Decoded]:
        return {key: decode(segment) for key, segment in self.segments.items()}

    def compute(self, loaded: dict[str, Decoded]) -> None:
        self.store.write({key: self._record(key, audio) for key, audio in loaded.items()})

    def _record(self, key: str, audio: Decoded) -> dict[str, Any]:
        text = self.segments[key].text
        try:
            if isinstance(audio, UnusableError):
                raise audio
            duration = len(audio) / SAMPLE_RATE
            if self.aligner:
                words = get_aligner(*self.aligner).align(text, audio)
            else:
                words = match_to_transcript(text, self.imported[key], duration)
        except UnusableError as error:
            return {"reason": error.reason, "detail": error.detail}
        return {"duration": duration, "words": [astuple(word) for word in words]}


def align_segments(
    run: Run, segments: Collection[Segment], workers: Workers, shared_stems: set[str]
) -> dict[str, Timing | Drop]:
    """Each segment is stored under its own audio, text and any imported times."""
    times, name = run.imported_times, run.settings.aligner
    files = None if times else run.folder.locate(ALIGNER_MODEL)
    identity = (name, files.commit, _fitted_weights()) if files else ("imported",)
    store = RecordStore(run.folder.store, "align", *identity)

    outcomes: dict[str, Timing | Drop] = {}
    keyed, imported, stamps = {}, {}, {}
    for segment in sorted(segments, key=lambda segment: (segment.recording, segment.id)):
        assert segment.audio
        try:
            is_shared = Path(segment.audio.path).stem in shared_stems
            intervals = times.intervals(segment, is_shared) if times else []
        except UnusableError as error:
            outcomes[segment.id] = Drop.because(segment.id, error)
            continue
        stamps[segment.id] = audio_stamp(segment.audio)
        key = digest(segment.id, stamps[segment.id], segment.text, [*map(astuple, intervals)])
        keyed[key], imported[key] = segment, intervals

    if missing := [key for key in keyed if key not in store]:
        aligner = (name, files.download(), workers.hardware) if files else None
        size = workers.segments_per_job
        shards = [missing[first : first + size] for first in range(0, len(missing), size)]
        jobs = [
            _Job(store, {k: keyed[k] for k in ks}, {k: imported[k] for k in ks}, aligner)
            for ks in shards
        ]
        workers.run(jobs, "Aligning")
        store.refresh()
        check_delivered(all(key in store for key in missing))

    for key, record in store.read(keyed).items():
        segment = keyed[key]
        if "reason" in record:
            outcomes[segment.id] = Drop(segment.id, record["reason"], record["detail"])
        else:
            words = [Timed(*word) for word in record["words"]]
            outcomes[segment.id] = Timing(segment, words, record["duration"], stamps[segment.id])
    return outcomes


@cache
def _fitted_weights() -> str:
    return digest_bytes(BOUNDARY_WEIGHTS.read_bytes())
