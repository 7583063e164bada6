"""Word times for the sampled items, drawing on the reserve wherever alignment fails."""

from collections import Counter
from collections.abc import Collection
from dataclasses import astuple, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora.audio import audio_stamp, load_audio
from corpora.clock import SAMPLE_RATE
from corpora.errors import InputError, UnusableError
from corpora.files import digest, digest_bytes
from corpora.items import Item, account_for, choose_items
from corpora.ledger import Ledger
from corpora.records import Drop, Segment, TimedWord
from corpora.textgrids import Interval
from speechprobe.align import BOUNDARY_WEIGHTS
from speechprobe.align.imported import match_to_transcript
from speechprobe.backend.store import RecordStore
from speechprobe.study.hub import ALIGNER_MODEL
from speechprobe.study.loading import Hardware, get_aligner
from speechprobe.study.run import Run
from speechprobe.study.selecting import Selection, shortfall
from speechprobe.study.sharding import Shard
from speechprobe.study.workers import Workers, check_delivered

SHORTEST_NEGATIVE = 0.02

Audio = NDArray[np.float32] | UnusableError


@dataclass(frozen=True)
class Timing:
    segment: Segment
    words: list[TimedWord]
    duration: float
    audio_stamp: str

    def index_of(self, item: Item) -> int | None:
        return next(
            (i for i, word in enumerate(self.words) if word.char_start == item.char_start), None
        )


@dataclass(frozen=True)
class Study:
    """The final items, and for speech the word times of each aligned segment."""

    items: list[Item]
    ledgers: list[Ledger]
    corpus_words: int
    timings: dict[str, Timing] = field(default_factory=dict)

    def time_of(self, item: Item) -> TimedWord | None:
        timing = self.timings.get(item.segment.id)
        index = timing.index_of(item) if timing else None
        return timing.words[index] if timing and index is not None else None


def decode(segment: Segment) -> Audio:
    assert segment.audio
    try:
        return load_audio(segment.audio)
    except UnusableError as error:
        return error


@dataclass(frozen=True)
class _Job:
    store: RecordStore
    segments: dict[str, Segment]
    imported: dict[str, list[Interval]]
    aligner: tuple[str, Path, Hardware] | None

    @property
    def size(self) -> int:
        return sum(len(segment.text) for segment in self.segments.values())

    def load(self) -> dict[str, Audio]:
        return {key: decode(segment) for key, segment in self.segments.items()}

    def compute(self, loaded: dict[str, Audio]) -> None:
        self.store.write({key: self._record(key, audio) for key, audio in loaded.items()})

    def _record(self, key: str, audio: Audio) -> dict[str, Any]:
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


def align_items(
    run: Run, selection: Selection, workers: Workers, shard: Shard | None = None
) -> Study:
    """A shard aligns its share of the first choices; the closing command uses the reserve."""
    quotas = selection.quotas
    items = choose_items(quotas, {})
    if not run.corpus.is_speech:
        ledgers = [*selection.ledgers, account_for(quotas, {}, "reserve")]
        return Study(
            [i for i in items if not shard or shard.holds(i.segment)],
            ledgers,
            selection.corpus_words,
        )

    # A sample too small to probe is no guide to what the user wants aligned.
    extra = selection.segments if run.settings.all or shortfall(run, items) else []
    extra = [segment for segment in extra if not shard or shard.holds(segment)]
    if run.corpus.fetch_audio:
        sampled = {item.segment for quota in quotas for pick in quota.picks for item in pick}
        run.corpus.fetch_audio([s for s in sampled | set(extra) if not shard or shard.holds(s)])

    paths = {segment.audio.path for segment in selection.segments if segment.audio}
    shared_stems = {stem for stem, n in Counter(Path(path).stem for path in paths).items() if n > 1}
    outcomes: dict[str, Timing | Drop] = {}
    failures: dict[str, Drop] = {}
    while True:
        items = [
            item
            for item in choose_items(quotas, failures)
            if not shard or shard.holds(item.segment)
        ]
        wanted = {
            s.id: s for s in [*extra, *(item.segment for item in items)] if s.id not in outcomes
        }
        outcomes |= align_segments(run, wanted.values(), workers, shared_stems)
        new = {
            item.id: drop for item in items if (drop := _failure(item, outcomes[item.segment.id]))
        }
        failures |= new
        if shard or not new:
            break

    segments = Ledger("align", "segments")
    timings = {}
    for id, outcome in sorted(outcomes.items()):
        if isinstance(outcome, Drop):
            segments.drop(outcome)
        else:
            timings[id] = outcome
    segments.kept = len(timings)
    if not timings and not shard:
        example = (
            f" For example: {segments.listed[0].detail}"
            if segments.listed and segments.listed[0].detail
            else ""
        )
        raise InputError(f"No segment could be aligned ({segments.summary()}).{example}")
    ledgers = [*selection.ledgers, segments, account_for(quotas, failures, "reserve")]
    return Study(
        [item for item in items if item.id not in failures],
        ledgers,
        selection.corpus_words,
        timings,
    )


def _failure(item: Item, outcome: Timing | Drop) -> Drop | None:
    if isinstance(outcome, Drop):
        return outcome
    if (index := outcome.index_of(item)) is None:
        return Drop(item.id, "word has no time in the imported alignment")
    word = outcome.words[index]
    if item.role == "negative" and round(word.end - word.start, 6) < SHORTEST_NEGATIVE:
        return Drop(item.id, f"negative lasts under {SHORTEST_NEGATIVE * 1000:.0f} ms")
    return None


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
            words = [TimedWord(*word) for word in record["words"]]
            outcomes[segment.id] = Timing(segment, words, record["duration"], stamps[segment.id])
    return outcomes


@cache
def _fitted_weights() -> str:
    return digest_bytes(BOUNDARY_WEIGHTS.read_bytes())
