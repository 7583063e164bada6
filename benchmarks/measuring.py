"""Timing a command, with the peak memory of all its processes."""

import contextlib
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

CLI = Path(__file__).parents[1] / "cli.py"


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def run_cli(*arguments: object) -> Cost:
    """Memory is the sum of resident sets, which counts shared libraries once for each process."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, CLI, *map(str, arguments)])
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):  # one may end between two calls
            family = [process, *process.children(True)]  # costly, so only once a second
            for _ in range(5):
                time.sleep(0.2)
                peak = max(peak, sum(member.memory_info().rss for member in family))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(time.perf_counter() - start, peak / 1e9)


if __name__ == "__main__":
    print(run_cli(*sys.argv[1:]))
