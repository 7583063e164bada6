"""A corpus, and the segments that it yields."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Protocol, Self

from corpora.alignment import Alignment
from corpora.errors import UnusableError
from corpora.language.names import ENGLISH


@dataclass(frozen=True, slots=True)
class AudioSpan:
    """Part of an audio file, in seconds. Without a channel, all channels are mixed.

    `origin` says where the corpus names the file, for the message if it is missing.
    """

    path: str
    start: float = 0.0
    end: float | None = None
    channel: int | None = None
    origin: str = field(default="", compare=False, repr=False)
    sentence: int | None = None  # its place among sentences that share the span until aligned
    passage: tuple[str, ...] = field(default=(), hash=False, repr=False)  # their texts


@dataclass(frozen=True, slots=True)
class Segment:
    """An utterance, a sentence or a document.

    `speaker` is None when unknown, and `attributes` holds the corpus's other columns. A segment
    has an `alignment` once it has been aligned. `interruptions` are the places in `text` of words
    that follow a mark which was taken out, or a cut in the middle of a sentence. With
    `trusts_language`, nothing checks that it is in its `language`.
    """

    id: str
    recording: str
    text: str
    audio: AudioSpan | None = None
    speaker: str | None = None
    language: str = ENGLISH
    attributes: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    alignment: Alignment | None = field(default=None, hash=False, repr=False)
    interruptions: tuple[int, ...] = field(default=(), hash=False, repr=False)
    trusts_language: bool = field(default=False, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Drop:
    """Something that a step left out, and why."""

    id: str
    reason: str
    detail: str = ""

    @classmethod
    def because(cls, id: str, error: UnusableError) -> Self:
        return cls(id, error.reason, error.detail)


@dataclass(frozen=True)
class ReadOptions:
    """How a corpus is read.

    `spool` keeps what is fetched or unpacked from a data set, and `revision` is its commit.
    `columns` names the column to take for a role, as in `{"audio": "FilePath"}`; "" takes none.
    """

    subset: str | None = None
    split: str | None = None
    text_column: str | None = None
    tier: str | None = None
    spool: Path | None = None
    revision: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    language: str = ENGLISH
    check_language: bool = True

    @property
    def chosen(self) -> dict[str, str]:
        """Every column that the user named, by role."""
        return ({"text": self.text_column} if self.text_column else {}) | dict(self.columns)


Entries = Iterator[Segment | Drop]


class FetchAudio(Protocol):
    def __call__(self, segments: Collection[Segment], spare: Collection[Segment] = ()) -> None:
        """Write the segments' audio to their paths, and that of any `spare` one that comes free."""


@dataclass(frozen=True)
class Corpus:
    """An opened corpus. Speech corpora yield utterances and text corpora yield documents.

    `fingerprint` changes whenever `entries` might. Where the audio is packed inside the
    corpus, `fetch_audio` writes it to the paths that the given segments name. `parts`
    says which of the options `subset` and `split` it has, and `roles` those that a column can be
    chosen for. A corpus on the hub has its commit as `revision`, and `download_size` gives the
    most bytes that `fetch_audio` would fetch. `check` passes entries on, and raises after the last
    if they are not as stated.
    """

    kind: str
    is_speech: bool
    fingerprint: str
    entries: Callable[[], Entries]
    fetch_audio: FetchAudio | None = None
    parts: tuple[str, ...] = ()
    revision: str | None = None
    download_size: Callable[[Collection[Segment]], int] | None = None
    language: str = ENGLISH
    check: Callable[[Entries], Entries] = iter
    roles: tuple[str, ...] = ()

    def first(self, count: int | None) -> "Corpus":
        """The same corpus, ending after `count` entries."""
        if count is None:
            return self
        fingerprint = f"{self.fingerprint}, the first {count}"

        def entries() -> Entries:
            return self.check(islice(self.entries(), count))

        return replace(self, fingerprint=fingerprint, entries=entries)
