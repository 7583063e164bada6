"""Vectors for words, computed only where the store lacks them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corpora.errors import UnusableError
from corpora.io.audio import Decoded, decode
from corpora.io.clock import SAMPLE_RATE, to_samples
from corpora.io.files import digest
from corpora.language.words import fold
from corpora.passages import Passage, Target, View
from corpora.records import Drop, Segment
from speechprobe.backend.store import RecordStore, VectorStore
from speechprobe.models.frames import WINDOW_SAMPLES
from speechprobe.study.aligning import Study
from speechprobe.study.machine.loading import Hardware, get_reader, read_within_memory
from speechprobe.study.machine.workers import Workers, check_delivered
from speechprobe.study.networks import Network
from speechprobe.study.word_times import Timing

_TEXT_CHARACTERS_PER_JOB = 40_000


@dataclass(frozen=True)
class Request:
    """The words to read in one segment, by their keys in the store."""

    segment: Segment
    targets: dict[str, Target]
    timing: Timing | None = None

    @property
    def length(self) -> int:
        return max(target.char_end for target in self.targets.values())


def request_for(
    segment: Segment, targets: Sequence[Target], timing: Timing | None = None
) -> Request:
    """A key covers only what its vector depends on, so moving one word leaves the others' alone."""
    shared: list[object] = [digest(segment.text)]
    if timing:
        shared.append(timing.audio_stamp)
        if timing.duration * SAMPLE_RATE > WINDOW_SAMPLES:
            # Where a window's transcript begins depends on the times of all words.
            shared.append([to_samples(word.start) for word in timing.words])
    keyed = {
        digest(
            shared, t.id, t.char_start, t.char_end, to_samples(t.start), to_samples(t.end), t.focus
        ): t
        for t in targets
    }
    return Request(segment, keyed, timing)


def requests_for(study: Study, ids: set[str], target_word: str, hears: bool) -> list[Request]:
    by_segment = defaultdict(list)
    for item in study.items:
        if item.id not in ids:
            continue
        target = Target(item.id, item.char_start, item.char_end)
        if hears and (word := study.time_of(item)):
            target = replace(target, start=word.start, end=word.end)
        elif item.role == "subword":
            inside = fold(item.word).rindex(target_word) + len(target_word) - 1
            target = replace(target, focus=item.char_start + inside)
        by_segment[item.segment].append(target)
    return [
        request_for(s, targets, study.timings[s.id] if hears else None)
        for s, targets in by_segment.items()
    ]


@dataclass(frozen=True)
class _Job:
    root: Path
    network: Network
    path: Path
    hardware: Hardware
    views: list[View]
    requests: list[Request]

    @property
    def size(self) -> int:
        return sum(1 if request.timing else request.length for request in self.requests)

    def load(self) -> list[Decoded | None]:
        return [decode(request.segment) if request.timing else None for request in self.requests]

    def compute(self, loaded: list[Decoded | None]) -> None:
        keys = {
            target.id: key for request in self.requests for key, target in request.targets.items()
        }
        rows: dict[View, dict[str, NDArray[np.float32] | Drop]] = {view: {} for view in self.views}
        passages = []
        for request, audio in zip(self.requests, loaded, strict=True):
            if isinstance(audio, UnusableError):
                # It was decoded for alignment, so this is no fault of the segment's to store.
                raise OSError(f"The audio of {request.segment.id} became unreadable: {audio}")
            words = tuple(request.timing.words) if request.timing else ()
            passages.append(
                Passage(request.segment.text, tuple(request.targets.values()), audio, words)
            )
        reader = get_reader(self.network.recipe, self.path, self.hardware)
        for view, id, vectors in read_within_memory(reader, passages, self.views):
            is_usable = isinstance(vectors, Drop) or np.isfinite(vectors).all()
            rows[view][keys[id]] = (
                vectors if is_usable else Drop(id, "vector overflowed; try --dtype float32")
            )
        RecordStore(self.root, "sizes").write({self.network.identity: reader.size})
        for view, own in rows.items():
            self.network.store(self.root, view).write(own)


def extract(
    root: Path,
    network: Network,
    views: list[View],
    requests: list[Request],
    workers: Workers,
    label: str,
) -> dict[View, VectorStore]:
    """All views come from one forward pass. No model is loaded if the store has them all."""
    stores = {view: network.store(root, view) for view in views}
    lacking: dict[tuple[View, ...], list[Request]] = defaultdict(list)
    for request in requests:
        targets = {
            k: t for k, t in request.targets.items() if not all(k in s for s in stores.values())
        }
        if targets:
            needed = tuple(
                view for view, store in stores.items() if not all(k in store for k in targets)
            )
            lacking[needed].append(replace(request, targets=targets))
    if requests and not lacking and network.identity not in RecordStore(root, "sizes"):
        lacking[tuple(views)] = requests[:1]
    if lacking:
        path = network.files.download() if network.files else Path()
        jobs = [
            _Job(root, network, path, workers.hardware, list(needed), batch)
            for needed, own in lacking.items()
            for batch in _batches(own, workers)
        ]
        workers.run(jobs, f"Reading {label}")
        for store in stores.values():
            store.refresh()
            check_delivered(all(key in store for request in requests for key in request.targets))
    return stores


def _batches(requests: list[Request], workers: Workers) -> list[list[Request]]:
    """Sorted by length, so that inputs which share a batch need little padding."""
    batches: list[list[Request]] = [[]]
    load, most = 0.0, workers.segments_per_job
    for request in sorted(requests, key=lambda r: r.timing.duration if r.timing else r.length):
        if load >= 1 - 1e-9:
            batches.append([])
            load = 0
        batches[-1].append(request)
        load += 1 / most if request.timing else request.length / _TEXT_CHARACTERS_PER_JOB
    return batches
