"""`--shard I/N`, for job arrays: which segments are a shard's, and whether all have finished."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from corpora.errors import InputError
from corpora.io.files import digest, write_text
from corpora.records import Segment

_MARKER = re.compile(r"(\w+)-(\d+)-of-(\d+)")


@dataclass(frozen=True)
class Shard:
    index: int
    count: int

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*map(int, text.split("/")))

    def holds(self, segment: Segment) -> bool:
        # The sentences of an untimed transcript are aligned all at once.
        is_sentence = segment.audio is not None and segment.audio.sentence is not None
        return (
            int(digest(segment.recording if is_sentence else segment.id), 16) % self.count
            == self.index - 1
        )

    def mark(self, store: Path, step: str, state: str) -> None:
        """A new division replaces the old one; the work already done stays in the store."""
        for marker in (store / "shards").glob(f"{step}-*"):
            if not marker.name.endswith(f"-of-{self.count}"):
                marker.unlink(missing_ok=True)
        write_text(store / "shards" / f"{step}-{self.index}-of-{self.count}", state)


def refuse_gaps(store: Path) -> None:
    finished: dict[tuple[str, int], set[int]] = defaultdict(set)
    for marker in (store / "shards").glob("*"):
        if match := _MARKER.fullmatch(marker.name):
            indices = finished[match[1], int(match[3])]
            if marker.read_text("utf-8") == "finished":
                indices.add(int(match[2]))
    for (step, count), done in finished.items():
        if missing := sorted(set(range(1, count + 1)) - done):
            listed = ", ".join(f"{index}/{count}" for index in missing[:10]) + (
                ", ..." if len(missing) > 10 else ""
            )
            raise InputError(
                f"These shards of `{step}` have not finished: {listed}. Run them, or do what is"
                f" left here with `{step} --shard 1/1`."
            )
