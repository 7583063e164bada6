"""Reading every layer during one forward pass."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from speechprobe.models.protocol import INPUT, Reading, View

Place = tuple[int, range]  # a row of the batch, and the positions to average there


class Pool:
    """Averages each place on the model's device, so that only word vectors leave it."""

    def __init__(self, places: Sequence[Place], device: torch.device) -> None:
        sizes = torch.tensor([len(span) for _, span in places], dtype=torch.long)
        rows = [row for row, span in places for _ in span]
        positions = [position for _, span in places for position in span]
        self._index = tuple(torch.tensor([rows, positions], dtype=torch.long, device=device))
        self._picks = torch.arange(len(rows), device=device)
        self._starts = (sizes.cumsum(0) - sizes).to(device)
        self._inputs: list[torch.Tensor] = []
        self._layers: list[torch.Tensor] = []

    def add_input(self, _module: nn.Module, inputs: Any) -> None:
        self._inputs.append(self._means(inputs[0]))

    def add_layer(self, _module: nn.Module, _inputs: Any, output: Any) -> None:
        self._layers.append(self._means(output if isinstance(output, torch.Tensor) else output[0]))

    def _means(self, states: torch.Tensor) -> torch.Tensor:
        # Unlike a product with weights, this lets a frame that overflowed spoil no other place.
        picked = states[self._index].float()
        if not len(picked):
            return picked
        return nn.functional.embedding_bag(self._picks, picked, self._starts, mode="mean")

    def vectors(self) -> NDArray[np.float32]:
        """(place, layer, dimension), with NaN wherever a frame overflowed."""
        means = torch.stack(self._layers, dim=1)
        return means.masked_fill(means.isinf(), torch.nan).cpu().numpy()

    def readings(self, reads: Iterable[tuple[View, str]]) -> list[Reading]:
        """A reading for each place, given the view and target that it stands for."""
        inputs = torch.stack(self._inputs, dim=1).cpu().numpy()
        return [
            Reading(view, id, before if view.variant == INPUT else layers)
            for (view, id), before, layers in zip(reads, inputs, self.vectors(), strict=True)
        ]


@contextmanager
def pooling(
    stack: nn.Module, blocks: Sequence[nn.Module], places: Sequence[Place]
) -> Iterator[Pool]:
    """Hook each block but the last, and the whole stack, whose output is past the final norm."""
    pool = Pool(places, next(stack.parameters()).device)
    with ExitStack() as hooks:
        hooks.enter_context(blocks[0].register_forward_pre_hook(pool.add_input))
        for module in (*blocks[:-1], stack):
            hooks.enter_context(module.register_forward_hook(pool.add_layer))
        yield pool
