"""Reading every layer during one forward pass."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

Place = tuple[int, range]  # a row of the batch, and the positions to average there


class Pool:
    """Averages each place on the model's device, so that only word vectors leave it."""

    def __init__(self, places: Sequence[Place], device: torch.device) -> None:
        sizes = torch.tensor([len(span) for _, span in places], dtype=torch.long)
        rows = [row for row, span in places for _ in span]
        positions = [position for _, span in places for position in span]
        self._index = torch.tensor([rows, positions], dtype=torch.long, device=device)
        owners = torch.arange(len(places))[:, None] == torch.repeat_interleave(sizes)
        self._weights = (owners / sizes[:, None]).to(device)
        self._layers: list[torch.Tensor] = []

    def add_layer(self, _module: nn.Module, _inputs: Any, output: Any) -> None:
        states = output if isinstance(output, torch.Tensor) else output[0]
        picked = states[self._index[0], self._index[1]].float()
        # Zero times infinity is NaN, so one frame that overflowed would spoil every place.
        is_bad = ~picked.isfinite().all(dim=1, keepdim=True)
        means = self._weights @ picked.masked_fill(is_bad, 0)
        self._layers.append(means.masked_fill(self._weights @ is_bad.float() > 0, torch.nan))

    def vectors(self) -> NDArray[np.float32]:
        """(place, layer, dimension)."""
        return torch.stack(self._layers, dim=1).cpu().numpy()


@contextmanager
def pooling(
    stack: nn.Module, blocks: Sequence[nn.Module], places: Sequence[Place]
) -> Iterator[Pool]:
    """Hook each block but the last, and the whole stack, whose output is past the final norm."""
    pool = Pool(places, next(stack.parameters()).device)
    with ExitStack() as hooks:
        for module in (*blocks[:-1], stack):
            hooks.enter_context(module.register_forward_hook(pool.add_layer))
        yield pool
