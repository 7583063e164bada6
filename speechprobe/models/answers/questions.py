"""What can be asked of a model that answers, short of editing it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpora.errors import InputError, UnusableError
from corpora.records import Drop
from speechprobe.models.answers.protocol import Answerer, Pass, Query, Scene

if TYPE_CHECKING:
    import torch

Row = dict[str, Any]  # of plain values
Answer = list[Row] | NDArray[np.float32] | Drop
Answers = Iterator[tuple[str, Answer]]  # each with its query's key


class Layers(NamedTuple):
    """Some layers of each of some components. No `chosen` means all."""

    components: tuple[str, ...]
    chosen: tuple[int, ...] = ()

    def of(self, model: Answerer) -> dict[str, list[int]]:
        for component in self.components:
            if max(self.chosen, default=0) >= (count := len(model.blocks[component])):
                raise InputError(
                    f"The model's {component} has no layer {max(self.chosen)}. Choose a --layer"
                    f" from 0 to {count - 1}."
                )
        return {c: [*(self.chosen or range(len(model.blocks[c])))] for c in self.components}


class Question(ABC):
    @abstractmethod
    def answers(self, model: Answerer, scenes: Sequence[Scene]) -> Answers: ...

    def put_to(self, model: Answerer, scenes: Sequence[Scene]) -> dict[str, Answer]:
        import torch

        with torch.inference_mode():
            return dict(self.answers(model, scenes))


class QuestionOfEach(Question):
    """A question that takes one query at a time. Those of a scene share its clean pass."""

    @abstractmethod
    def about(self, model: Answerer, clean: Pass, query: Query) -> Answer: ...

    def answers(self, model: Answerer, scenes: Sequence[Scene]) -> Answers:
        for scene in scenes:
            clean = model.listen(scene)
            for query in scene.queries:
                try:
                    yield query.key, self.about(model, clean, query)
                except UnusableError as error:
                    yield query.key, Drop.because(query.key, error)


@dataclass(frozen=True)
class Transcribe(Question):
    """The hypothesis, and from `first` to `last` the characters of the text that it stands for."""

    def answers(self, model: Answerer, scenes: Sequence[Scene]) -> Answers:
        for scene, transcript in zip(scenes, model.transcribe(scenes), strict=True):
            for query, choices in zip(scene.queries, transcript.choices, strict=True):
                row = {
                    "hypothesis": transcript.text,
                    "has_ended": transcript.has_ended,
                    "log_prob": log_probs(choices, scene, query)[0],
                    "first": scene.heard.text_before(query.unit),
                    "last": scene.heard.text_after(query.unit),
                }
                yield query.key, [row]


@dataclass(frozen=True)
class Lens(Question):
    """The answer if a layer were its component's last. `rank` is that of the worst token."""

    layers: Layers

    def answers(self, model: Answerer, scenes: Sequence[Scene]) -> Answers:
        import torch

        for scene in scenes:
            clean = model.listen(scene)
            rows: dict[str, list[Row]] = {query.key: [] for query in scene.queries}
            for component, layers in self.layers.of(model).items():
                device = model.states(clean, component, -1).device
                states = torch.stack([model.states(clean, component, n).to(device) for n in layers])
                found = model.go_on(clean, component, -1, states, scene.queries)
                for query, choices in zip(scene.queries, found, strict=True):
                    true = _of_true_tokens(choices, scene, query)
                    ranks = 1 + (choices > true[..., None]).sum(dim=-1).amax(dim=-1)
                    tops = [model.spell(top).strip() for top in choices.argmax(dim=-1).tolist()]
                    columns = layers, true.sum(dim=-1).tolist(), ranks.tolist(), tops
                    rows[query.key] += [
                        {"component": component, "layer": n, "log_prob": p, "rank": r, "top": top}
                        for n, p, r, top in zip(*columns, strict=True)
                    ]
            yield from rows.items()


@dataclass(frozen=True)
class ListLayers(Question):
    """Only a loaded model knows how many layers each of its components has."""

    layers: Layers

    def answers(self, model: Answerer, scenes: Sequence[Scene]) -> Answers:
        rows = [{"layer": layer} for layers in self.layers.of(model).values() for layer in layers]
        return ((query.key, rows) for scene in scenes for query in scene.queries)


@dataclass(frozen=True)
class MeanStates(QuestionOfEach):
    """The mean of the states that an edit would change, as (layer, dimension)."""

    component: str

    def about(self, model: Answerer, clean: Pass, query: Query) -> Answer:
        import torch

        positions = list(model.positions(clean.scene, query, self.component))
        layers = range(len(model.blocks[self.component]))
        states = (model.states(clean, self.component, layer)[positions] for layer in layers)
        return torch.stack([word.float().mean(dim=0).cpu() for word in states]).numpy()


def log_probs(choices: torch.Tensor, scene: Scene, query: Query) -> list[float]:
    """The unit's log-probability in each row: the sum of its tokens'."""
    return _of_true_tokens(choices, scene, query).sum(dim=-1).tolist()


def _of_true_tokens(choices: torch.Tensor, scene: Scene, query: Query) -> torch.Tensor:
    tokens = scene.answer(query)
    return choices[:, list(range(len(tokens))), tokens].double()
