"""Interventions. Each gives the unit's log-probability under an edit, and under its baseline.

A row has the `clean` and the `edited` log-probability, and in patching the `occluded` one too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from corpora.errors import InputError, UnusableError
from speechprobe.models.answers.protocol import Answerer, Pass, Query
from speechprobe.models.answers.questions import Answer, Layers, QuestionOfEach, Row, log_probs

if TYPE_CHECKING:
    import torch

Edit = Callable[[NDArray[np.float32]], ArrayLike]  # of a word's states: (position, dimension)

_ELSEWHERE, _RANDOM = ("none", "elsewhere"), ("none", "random")  # the edit, then its baseline


@dataclass(frozen=True)
class Occlude(QuestionOfEach):
    """Noise in place of the word, or of an equally long stretch elsewhere."""

    def about(self, model: Answerer, clean: Pass, query: Query) -> Answer:
        import torch

        scene, before = clean.scene, _score(clean, query)
        parts = model.occluded(scene, query).split(model.batch_size)
        choices = torch.cat([model.choices(scene, part, [query])[0] for part in parts])
        return [
            {"component": "input", "baseline": baseline, "clean": before, "edited": edited}
            for baseline, edited in zip(_ELSEWHERE, log_probs(choices, scene, query), strict=True)
        ]


@dataclass(frozen=True)
class Patch(QuestionOfEach):
    """With the word occluded, its clean states are put back at one layer, or as many elsewhere."""

    layers: Layers

    def about(self, model: Answerer, clean: Pass, query: Query) -> Answer:
        scene = replace(clean.scene, queries=[query])
        occluded = model.listen(scene, model.occluded(scene, query)[:1])
        ends = {"clean": _score(clean, query), "occluded": _score(occluded, query)}
        rows: list[Row] = []
        for component, layers in self.layers.of(model).items():
            try:
                site = model.site(scene, query, component)
            except UnusableError as error:  # the other component may well have room
                rows.append({"component": component, "dropped": error.reason})
                continue
            for layer in layers:
                source = model.states(clean, component, layer)
                changes = {b: (p, source[list(p)]) for b, p in zip(_ELSEWHERE, site, strict=True)}
                rows += (r | ends for r in _rows(model, occluded, query, component, layer, changes))
        return rows


@dataclass(frozen=True)
class Apply(QuestionOfEach):
    """A function changes the word's states at one layer, or as many states elsewhere."""

    layers: Layers  # of one component
    edit: Edit

    def about(self, model: Answerer, clean: Pass, query: Query) -> Answer:
        [(component, layers)] = self.layers.of(model).items()
        site = model.site(clean.scene, query, component)
        edits = {b: (place, self.edit) for b, place in zip(_ELSEWHERE, site, strict=True)}
        return [row for n in layers for row in _edited(model, clean, query, component, n, edits)]


@dataclass(frozen=True)
class Erase(QuestionOfEach):
    """At one layer, an eraser or its random baseline changes the word's states."""

    component: str
    erasers: Mapping[int, tuple[Edit, Edit]]  # by layer

    def about(self, model: Answerer, clean: Pass, query: Query) -> Answer:
        word = model.positions(clean.scene, query, self.component)
        rows: list[Row] = []
        for layer, pair in self.erasers.items():
            edits = {baseline: (word, edit) for baseline, edit in zip(_RANDOM, pair, strict=True)}
            rows += _edited(model, clean, query, self.component, layer, edits)
        return rows


def _edited(
    model: Answerer,
    clean: Pass,
    query: Query,
    component: str,
    layer: int,
    edits: Mapping[str, tuple[range, Edit]],
) -> Iterator[Row]:
    states, changes = model.states(clean, component, layer), {}
    for baseline, (place, edit) in edits.items():
        word = states[list(place)].float().cpu().numpy()
        changes[baseline] = place, states.new_tensor(_checked(edit(word), word.shape))
    before = {"clean": _score(clean, query)}
    return (row | before for row in _rows(model, clean, query, component, layer, changes))


def _checked(result: ArrayLike | None, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """One vector may stand for all positions."""
    states = None if result is None else np.asarray(result, np.float32)
    if states is None or states.shape not in (shape, shape[1:], (1, *shape[1:])):
        given = "nothing" if states is None else f"the shape {states.shape}"
        raise InputError(
            f"The edit returned {given} for states of the shape {shape}. Return an array like"
            " them, or one vector for all their positions."
        )
    return states


def _rows(
    model: Answerer,
    run: Pass,
    query: Query,
    component: str,
    layer: int,
    changes: Mapping[str, tuple[range, torch.Tensor]],
) -> Iterator[Row]:
    """Go on from a layer of `run` once for each baseline, with new states at some positions."""
    states = model.states(run, component, layer).repeat(len(changes), 1, 1)
    for row, (place, values) in zip(states, changes.values(), strict=True):
        row[place.start : place.stop] = values
    [choices] = model.go_on(run, component, layer, states, [query])
    for baseline, edited in zip(changes, log_probs(choices, run.scene, query), strict=True):
        yield {"component": component, "layer": layer, "baseline": baseline, "edited": edited}


def _score(run: Pass, query: Query) -> float:
    return log_probs(run.choices[run.scene.queries.index(query)], run.scene, query)[0]
