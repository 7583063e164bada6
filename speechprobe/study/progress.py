"""Progress bars, on standard error so that results can be piped."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

Element = TypeVar("Element")

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with each amount of work done."""
    amount = (
        [TaskProgressColumn(), TimeElapsedColumn(), TextColumn("left"), TimeRemainingColumn()]
        if total
        else [TextColumn("{task.completed:,.0f}"), TimeElapsedColumn()]
    )
    label = TextColumn("{task.description}", markup=False)
    with Progress(
        label, BarColumn(20), *amount, console=console, speed_estimate_period=600
    ) as bars:
        task = bars.add_task(description, total=total)
        yield lambda done: bars.advance(task, done)


def tracked(
    elements: Iterable[Element], description: str, total: int | None = None
) -> Iterator[Element]:
    stride = 1 if total else 100
    with progress_bar(description, total) as advance:
        count = 0
        for count, element in enumerate(elements, 1):
            yield element
            if count % stride == 0:
                advance(stride)
        advance(count % stride)
