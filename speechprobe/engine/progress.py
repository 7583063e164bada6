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
from rich.table import Column

Element = TypeVar("Element")

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with each amount of work done."""
    # On a narrow screen the label wraps, and the figures stay whole.
    label = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=False))
    elapsed = TimeElapsedColumn(Column(no_wrap=True))
    left = TimeRemainingColumn(table_column=Column(no_wrap=True))
    amount = (
        [TaskProgressColumn(), elapsed, TextColumn("left"), left]
        if total
        else [TextColumn("{task.completed:,.0f}"), elapsed]
    )
    bar = BarColumn(20, table_column=Column(no_wrap=True))
    with Progress(label, bar, *amount, console=console, speed_estimate_period=600) as bars:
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
