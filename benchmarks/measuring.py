"""Timing a command, with the peak memory of all its processes."""

import contextlib
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

CLI = Path(__file__).parents[1] / "cli.py"


@dataclass
class Cost:
    seconds: float = 0
    gigabytes: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


@contextlib.contextmanager
def measured(pid: int) -> Iterator[Cost]:
    """The cost of a process and its children during the block, filled in when that ends.

    Memory is the sum of resident sets, which counts shared libraries once for each process.
    """
    cost, process, ended = Cost(), psutil.Process(pid), threading.Event()

    def watch() -> None:
        while not ended.is_set():
            with contextlib.suppress(psutil.NoSuchProcess):  # one may end between two calls
                family = [process, *process.children(True)]  # costly, so only once a second
                for _ in range(10):
                    held = sum(member.memory_info().rss for member in family)
                    cost.gigabytes = max(cost.gigabytes, held / 1e9)
                    ended.wait(0.1)

    watcher, start = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - start
        ended.set()
        watcher.join()


def run_python(*arguments: object, **options: Any) -> Cost:
    """`options` are those of `subprocess.Popen`."""
    process = subprocess.Popen([sys.executable, *map(str, arguments)], **options)
    with measured(process.pid) as cost:
        process.wait()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return cost


def run_cli(*arguments: object, **options: Any) -> Cost:
    return run_python(CLI, *arguments, **options)


if __name__ == "__main__":
    print(run_cli(*sys.argv[1:]))
