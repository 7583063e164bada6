"""Spreading plain-Python work over the machine's cores."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from itertools import chain, islice
from typing import TypeVar

import loky

Batch = TypeVar("Batch")
Result = TypeVar("Result")

MAX_WORKERS = 16
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS"), "1")


def map_on_cores(work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
    """Results in order, with only a few batches in memory. A single batch runs in this process."""
    batches = iter(batches)
    head = list(islice(batches, 2))
    workers = min(loky.cpu_count(), MAX_WORKERS)
    if len(head) < 2 or workers == 1:
        yield from map(work, chain(head, batches))
        return
    pool = loky.ProcessPoolExecutor(workers, initializer=_start_light_worker, env=_ONE_THREAD)
    try:
        pending: deque[Future[Result]] = deque()
        for batch in chain(head, batches):
            pending.append(pool.submit(work, batch))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(kill_workers=True)


def follow_parent() -> None:
    """Leave Ctrl-C to the parent process, and exit when it does, even if it is killed."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _start_light_worker() -> None:
    follow_parent()
    # spaCy imports torch whenever it can, which would cost each worker seconds and 400 MB.
    sys.modules["torch"] = None  # type: ignore[assignment]
