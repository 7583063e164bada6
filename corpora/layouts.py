"""What a module in `speech/` or `text/` declares to become a layout of corpus."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from corpora.io.files import Listing, digest, is_visible, list_folder, stamp
from corpora.records import Corpus, Entries, ReadOptions


@dataclass
class Location:
    """The file or folder that the user named. A folder is listed once, and only if need be."""

    path: Path

    @cached_property
    def top_files(self) -> list[Path]:
        """The file itself, or the visible files directly in the folder."""
        if not self.path.is_dir():
            return [self.path]
        return sorted(f for f in self.path.iterdir() if f.is_file() and is_visible(f.name))

    @cached_property
    def listing(self) -> Listing:
        return list_folder(self.path) if self.path.is_dir() else Listing([], [])

    @property
    def names(self) -> list[str]:
        """The visible files at any depth, as `sub/name`. A single file has none below it."""
        return self.listing.names

    @cached_property
    def files(self) -> list[Path]:
        """The file itself, or the visible files at any depth."""
        return [self.path / name for name in self.names] if self.path.is_dir() else [self.path]


@dataclass(frozen=True)
class Layout:
    """A way of storing a corpus. A module's `LAYOUT` is found without being listed anywhere.

    `open` returns None for a location that is not in this layout. Layouts are tried from the
    lowest `rank` up, so give a low one to a layout with unmistakable signs.
    """

    description: str
    rank: int
    open: Callable[[Location, ReadOptions], Corpus | None]


def speech_corpus(
    kind: str, files: list[Path], options: ReadOptions, entries: Callable[[], Entries]
) -> Corpus:
    """A corpus whose `entries` depend on nothing but `files` and the options."""
    return Corpus(kind, True, digest(stamp(files), options.chosen, options.tier), entries)
