"""What every model does: it takes passages, and gives a (layer, dimension) array for each target.

To add a family, put a module in `families/` whose `MODEL` is a subclass of `Model`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from corpora.alignment import Timed
from corpora.errors import InputError
from corpora.language.names import ENGLISH
from corpora.records import Drop

ORDINARY = "none"
INPUT = "input"  # the variant with one layer: what the first block is given
AUTO = "auto"
MIXED = "bfloat16-mixed"  # products in bfloat16, and states in float32
WITH_LEVEL = "with-level"  # the variant of log-mel frames that keeps their level
MEMORY_ADVICE = "Use --dtype float16, --device-map auto, --device cpu or a smaller --model."

Dtype = Literal["float32", "float16", "bfloat16", "bfloat16-mixed"]
Config = Mapping[str, Any]  # a model's config.json
Input = TypeVar("Input")
Output = TypeVar("Output")

# As torch words it on a GPU, on Unix and on Windows, and as cuBLAS, cuDNN and cuFFT do.
_NO_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "_ALLOC_FAILED")


class View(NamedTuple):
    """A component of the model, and the way of pooling a target's frames there."""

    component: str
    variant: str = ORDINARY


@dataclass(frozen=True)
class Target:
    """A unit, as a model needs it. Of its tokens, the one at `focus` is read, or the last."""

    id: str
    char_start: int
    char_end: int
    start: float = 0.0
    end: float = 0.0
    focus: int | None = None


@dataclass(frozen=True)
class Passage:
    """A segment, as a model needs it. `words` gives each window of long audio its own text."""

    text: str
    targets: tuple[Target, ...]
    samples: NDArray[np.float32] | None = None
    words: tuple[Timed, ...] = ()
    language: str = ENGLISH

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


class Shape(NamedTuple):
    """A stack of transformer blocks."""

    width: int
    layers: int

    def flops(self, positions: float) -> float:
        return self.layers * positions * self.width * (24 * self.width + 4 * positions)


@dataclass(frozen=True)
class Family:
    """What is known of a model before it is loaded. `options` names those that it obeys."""

    name: str
    components: tuple[str, ...]
    hears: bool
    options: tuple[str, ...] = ("dtype",)
    # Half precision's effect on its vectors was measured, and is negligible.
    bears_rounding: bool = field(default=False, compare=False)


# It is described here so that planning a study need not import its module, and so torch.
LOG_MEL_FAMILY = Family("log-mel", ("acoustic",), hears=True, options=())
LOG_MEL_SIZE = Size(parameters=0, layers=1)


@dataclass(frozen=True)
class Options:
    """With a model's files, all that determines its vectors."""

    dtype: str = "float32"
    untrained_seed: int | None = None
    window: Literal["pad", "fast", "trim"] = "pad"
    decoder_input: Literal["full", "bare"] = "full"
    last_layer_only: bool = False


@dataclass(frozen=True)
class Hardware:
    """Where and how a model runs. None of it changes a vector beyond rounding."""

    device: str = "auto"
    device_map: str | None = None
    batch_size: int | None = None
    trust_remote_code: bool = False


class Model(ABC, Generic[Input]):
    """A loaded network. Its vectors depend neither on `batch_size` nor on the other passages."""

    family: ClassVar[Family]
    batch_size = 1

    @abstractmethod
    def __init__(self, path: Path, options: Options, hardware: Hardware) -> None: ...

    @classmethod
    @abstractmethod
    def recognises(cls, config: Config) -> bool:
        """Whether a model with this config is of the family."""

    @classmethod
    @abstractmethod
    def flops(
        cls, shape: Shape, options: Options, views: Sequence[View], seconds: float, tokens: float
    ) -> float:
        """About how many operations a passage takes, for a dry run."""

    @property
    @abstractmethod
    def size(self) -> Size: ...

    @abstractmethod
    def prepare(self, passage: Passage, views: Sequence[View]) -> Iterator[Input | Reading]:
        """The inputs for a passage, and any Reading that needs no pass, such as a Drop.

        This runs on the CPU, perhaps while the device is busy with another batch.
        """

    def batches(self, inputs: Sequence[Input]) -> Iterator[Sequence[Input]]:
        for first in range(0, len(inputs), self.batch_size):
            yield inputs[first : first + self.batch_size]

    @abstractmethod
    def forward(self, batch: Sequence[Input]) -> list[Reading]: ...

    def run(self, prepared: Sequence[Input | Reading]) -> list[Reading]:
        """Run all the inputs, in smaller batches if memory runs out."""
        unread = [entry for entry in prepared if isinstance(entry, Reading)]
        inputs = [entry for entry in prepared if not isinstance(entry, Reading)]
        return unread + within_memory(
            self,
            lambda: [reading for batch in self.batches(inputs) for reading in self.forward(batch)],
            f"The model runs out of memory even on one input. {MEMORY_ADVICE}",
        )

    def read(self, passages: Sequence[Passage], views: Sequence[View]) -> list[Reading]:
        return self.run([entry for passage in passages for entry in self.prepare(passage, views)])


class Batching(Protocol):
    batch_size: int


def within_memory(network: Batching, work: Callable[[], Output], refusal: str) -> Output:
    """Do the work, halving the network's batch for good whenever memory runs out."""
    while True:
        try:
            return work()
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if network.batch_size == 1:
                raise InputError(refusal) from error
        network.batch_size //= 2


def is_out_of_memory(error: RuntimeError) -> bool:
    return any(sign in str(error) for sign in _NO_MEMORY)
