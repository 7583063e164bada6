"""What a model that answers does. Every family answers a unit one token at a time.

A unit's answer is the model's distribution over each of its tokens, given the true text before that
token and, in speech, the audio. For a CTC model the tokens are letters.

Here and in the questions, torch is imported on use, so that stored answers are read without it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from corpora.errors import UnusableError
from corpora.records import Drop
from speechprobe.models.answers.stages import Stage, recording, standing_in, states_of, with_states
from speechprobe.models.frames import Window
from speechprobe.models.protocol import Hardware, Options, Passage, Target

if TYPE_CHECKING:
    import torch


class Query(NamedTuple):
    """A unit to score, and the word to edit, which may be the unit. `seed` settles its noise."""

    key: str
    unit: Target
    edited: Target
    seed: int

    def random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose])


class Site(NamedTuple):
    """The positions of the edited word, and as many elsewhere for the baseline."""

    word: range
    baseline: range


@dataclass(frozen=True)
class Scene:
    """What the model takes in at once: its text as `tokens`, and in speech a `window` of audio.

    `spans` has the tokens of each unit and edited word, by its characters. The first `prompt`
    tokens are no part of the text.
    """

    queries: list[Query]
    tokens: list[int]
    spans: dict[tuple[int, int], range]
    prompt: int = 0
    window: Window | None = None

    @property
    def heard(self) -> Window:
        assert self.window, "a speech model was given text alone"
        return self.window

    def span(self, target: Target) -> range:
        if (span := self.spans.get((target.char_start, target.char_end))) is None:
            raise UnusableError("word to edit has no tokens of its own before the unit")
        return span

    def answer(self, query: Query) -> list[int]:
        return [self.tokens[position] for position in self.span(query.unit)]

    def predicting(self, query: Query) -> range:
        """The positions from which the unit's tokens are predicted."""
        span = self.span(query.unit)
        return range(span.start - 1, span.stop - 1)


class Transcript(NamedTuple):
    """`choices` are those of each of the scene's queries."""

    text: str
    has_ended: bool
    choices: list[torch.Tensor]


@dataclass(frozen=True)
class Pass:
    """One input's way through the network, with the result of every stage."""

    scene: Scene
    inputs: torch.Tensor
    results: list[Any]
    choices: list[torch.Tensor]


class Answerer(ABC):
    """A loaded network with its head. No answer depends on `batch_size` or on other queries."""

    stages: list[Stage]  # all the costly ones, in the order in which they finish
    blocks: dict[str, list[Stage]]  # those that are layers, by component
    batch_size: int

    @abstractmethod
    def __init__(self, kind: Any, path: Path, options: Options, hardware: Hardware) -> None:
        """`kind` is the family's `Model`."""

    @abstractmethod
    def scenes(self, passage: Passage, queries: Sequence[Query]) -> Iterator[Scene | Drop]:
        """The scenes of a passage, and a Drop with the key of each query that has no answer."""

    @abstractmethod
    def inputs(self, scene: Scene) -> torch.Tensor:
        """The network's input, as one row."""

    @abstractmethod
    def occluded(self, scene: Scene, query: Query) -> torch.Tensor:
        """Two rows of input: with noise for the edited word, and with noise for its baseline."""

    @abstractmethod
    def positions(self, scene: Scene, query: Query, component: str) -> range:
        """Where a component's layers hold the edited word."""

    @abstractmethod
    def site(self, scene: Scene, query: Query, component: str) -> Site:
        """Those positions and their baseline. Raises UnusableError if there is no room for one."""

    @abstractmethod
    def choices(
        self, scene: Scene, inputs: torch.Tensor, queries: Sequence[Query]
    ) -> list[torch.Tensor]:
        """For each query, log-probabilities as (row of `inputs`, token of the unit, vocabulary)."""

    @abstractmethod
    def spell(self, tokens: list[int]) -> str: ...

    def transcribe(self, scenes: Sequence[Scene]) -> Iterator[Transcript]:
        raise NotImplementedError("only a speech model transcribes")

    def listen(self, scene: Scene, inputs: torch.Tensor | None = None) -> Pass:
        """Run one row of input, by default the scene's own, and keep every layer."""
        inputs = self.inputs(scene) if inputs is None else inputs
        with recording(self.stages) as results:
            choices = self.choices(scene, inputs, scene.queries)
        return Pass(scene, inputs, results, choices)

    def states(self, run: Pass, component: str, layer: int) -> torch.Tensor:
        """A block's output as (position, dimension). The last one's is before the final norm."""
        return states_of(run.results[self.stages.index(self.blocks[component][layer])])[0]

    def go_on(
        self, run: Pass, component: str, layer: int, states: torch.Tensor, queries: Sequence[Query]
    ) -> list[torch.Tensor]:
        """The choices if a layer's output had been `states`: (row, position, dimension)."""
        import torch

        parts = []
        for rows in states.split(self.batch_size):
            with self.restarted(run, component, layer, rows) as inputs:
                parts.append(self.choices(run.scene, inputs, queries))
        return [torch.cat(part) for part in zip(*parts, strict=True)]

    @contextmanager
    def restarted(
        self, run: Pass, component: str, layer: int, states: torch.Tensor
    ) -> Iterator[torch.Tensor]:
        """Within this, a pass on the yielded input does only the work after the layer."""
        last = self.stages.index(self.blocks[component][layer])

        def repeated(row: torch.Tensor) -> torch.Tensor:
            return row.expand(len(states), *row.shape[1:])

        earlier = [with_states(r, repeated(states_of(r))) for r in run.results[:last]]
        results = [*earlier, with_states(run.results[last], states)]
        with standing_in(self.stages[: last + 1], results):
            yield repeated(run.inputs)
