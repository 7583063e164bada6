"""The time that a whole command spends in some of its functions."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

_RECIPE = "speechprobe.recipes.verb_particle"
STUDY_STEPS = {
    f"{_RECIPE}.measuring.draw": "read, tag, sample",
    f"{_RECIPE}.measuring.align": "align",
    f"{_RECIPE}.measuring.probe": "probes",
    f"{_RECIPE}.results.extract": "extract",
    f"{_RECIPE}.concluding.analyze_results": "fits",
}


class Stopwatch:
    """Seconds by step. One step inside another counts for the inner one alone."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()

    @contextmanager
    def step(self, name: str, weight: float = 1) -> Iterator[None]:
        start, before = time.perf_counter(), self.seconds.total()
        try:
            yield
        finally:
            inner = self.seconds.total() - before
            self.seconds[name] += weight * (time.perf_counter() - start - inner)

    @contextmanager
    def watching(self, steps: Mapping[str, str]) -> Iterator[None]:
        """`steps` gives the step of each function, by the name under which it is called."""
        with ExitStack() as patches:
            for function, name in steps.items():
                timed: Callable[..., Any] = self.step(name)(resolve_name(function))
                patches.enter_context(patch(function, timed))
            yield

    def print(self, clips: int) -> None:
        print(f"Study of {clips:,} clips: {self.seconds.total():.1f} s")
        for step, seconds in self.seconds.items():
            print(f"  {step}: {seconds:.1f} s ({clips / seconds:,.0f} clips a second)")
