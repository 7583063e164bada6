"""Recording the stages of a forward pass, and standing in for them in a later one.

A pass restarts from a layer when all the stages before it return what they returned before. The
network's own code still does the rest, so its masks, norms and head need no copy here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import torch

Call = Callable[..., Any]


class Stage(NamedTuple):
    """A method whose result is a tensor with a row for each input, or a tuple that begins so."""

    owner: object
    method: str = "forward"


@contextmanager
def wrapped(stage: Stage, wrapper: Call) -> Iterator[None]:
    """Have each call of the stage go to `wrapper`, with the stage's own method in front."""
    attributes = vars(stage.owner)
    earlier = attributes.get(stage.method)  # accelerate puts one there to move tensors about
    attributes[stage.method] = partial(wrapper, getattr(stage.owner, stage.method))
    try:
        yield
    finally:
        if earlier is None:
            del attributes[stage.method]
        else:
            attributes[stage.method] = earlier


@contextmanager
def recording(stages: Sequence[Stage]) -> Iterator[list[Any]]:
    """The list holds each stage's result once the pass has run."""
    results: list[Any] = [None] * len(stages)

    def record(index: int, method: Call, /, *arguments: Any, **options: Any) -> Any:
        results[index] = method(*arguments, **options)
        return results[index]

    with ExitStack() as wrappers:
        for index, stage in enumerate(stages):
            wrappers.enter_context(wrapped(stage, partial(record, index)))
        yield results


@contextmanager
def standing_in(stages: Sequence[Stage], results: Sequence[Any]) -> Iterator[None]:
    """Have each stage return its result, and do no work."""

    def give(result: Any, /, *_arguments: Any, **_options: Any) -> Any:
        return result

    with ExitStack() as wrappers:
        for stage, result in zip(stages, results, strict=True):
            wrappers.enter_context(wrapped(stage, partial(give, result)))
        yield


def states_of(result: Any) -> torch.Tensor:
    import torch

    states: torch.Tensor = result if isinstance(result, torch.Tensor) else result[0]
    return states


def with_states(result: Any, states: torch.Tensor) -> Any:
    """A result of one row, as it would be for the rows of `states`."""
    import torch

    if isinstance(result, torch.Tensor):
        return states
    # WavLM's blocks also hand on a bias, with a row for each input and head.
    others = (
        torch.cat([other] * len(states)) if isinstance(other, torch.Tensor) else other
        for other in result[1:]
    )
    return states, *others
