"""The protocol that speech and text models meet: passages in, one array for each word out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from corpora.alignment import Timed
from corpora.records import Drop

ORDINARY = "none"


class View(NamedTuple):
    """A part of the model, and the way of pooling a word's frames there."""

    component: str
    variant: str = ORDINARY


@dataclass(frozen=True)
class Target:
    """A word to read. A text model reads the token at `focus` if given, else the last one."""

    id: str
    char_start: int
    char_end: int
    start: float = 0.0
    end: float = 0.0
    focus: int | None = None


@dataclass(frozen=True)
class Passage:
    """`words` times the whole transcript, so that a window of long audio gets its own text."""

    text: str
    targets: tuple[Target, ...]
    samples: NDArray[np.float32] | None = None
    words: tuple[Timed, ...] = ()

    @property
    def audio(self) -> NDArray[np.float32]:
        assert self.samples is not None, "a speech model was given text alone"
        return self.samples


class Reading(NamedTuple):
    view: View
    id: str
    vectors: NDArray[np.float32] | Drop  # (layer, dimension)


class Size(NamedTuple):
    parameters: int
    layers: int


class Reader(Protocol):
    """A loaded model. Its vectors do not depend on `batch_size` or on the other passages."""

    batch_size: int

    @property
    def size(self) -> Size: ...

    def read(self, passages: Sequence[Passage], views: Sequence[View]) -> Iterator[Reading]: ...
