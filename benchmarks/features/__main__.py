"""Time every feature at a small size, at ten times that, and again with nothing left to do.

Each command is a new process. Each Python call is in a new process too, but one that has already
imported the libraries, as a notebook's has. Rows are printed as they finish, as Markdown.
"""

import subprocess
import sys
import tempfile
from collections.abc import Collection
from itertools import product
from pathlib import Path

from benchmarks.features.inputs import write_inputs
from benchmarks.features.rows import Feature, features
from benchmarks.features.timers import LIBRARIES, LOG, time_call, time_command
from benchmarks.measuring import run_cli, run_python
from benchmarks.reference import data_parser

SMALL, LARGE = 1, 10
INTERFACES = {"Command": time_command, "Python": time_call}
HEADINGS = "Feature", "Large input", "Through", "Small, s", "Large, s", "Rerun, s", "Memory, GB"


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def time_start() -> None:
    costs = {
        "`speechprobe --help`": run_cli("--help", stdout=subprocess.DEVNULL),
        "`import speechprobe`": run_python("-c", "import speechprobe"),
        "`speechprobe.Results`": run_python("-c", "from speechprobe import Results"),
        "Every function": run_python("-c", "from speechprobe import *"),
        "Those, torch, transformers and spaCy": run_python("-c", f"import {', '.join(LIBRARIES)}"),
    }
    print(*(f"{name}: {cost}" for name, cost in costs.items()), sep="\n", end="\n\n", flush=True)


def time_row(small: Feature, large: Feature, interface: str, scratch: Path) -> list[str]:
    [first] = INTERFACES[interface](small, scratch / f"{interface}-{SMALL}", 1)
    second, rerun = INTERFACES[interface](large, scratch / f"{interface}-{LARGE}", 2)
    seconds = (f"{cost.seconds:.1f}" for cost in (first, second, rerun))
    return [*seconds, f"{first.gigabytes:.1f}, {second.gigabytes:.1f}"]


def time_features(names: Collection[str], data: Path, scratch: Path) -> list[str]:
    """Returns the rows that failed, which stop no others."""
    for interface, scale in product(INTERFACES, (SMALL, LARGE)):
        write_inputs(data, scratch / f"{interface}-{scale}", scale)
    print_row(*HEADINGS)
    print_row(*["---"] * len(HEADINGS))
    failed = []
    for small, large in zip(features(SMALL), features(LARGE), strict=True):
        title = [large.name, large.size]
        offered = {"Command": large.arguments, "Python": large.call}
        for interface in filter(offered.get, INTERFACES) if large.name in names else ():
            try:
                print_row(*title, interface, *time_row(small, large, interface, scratch))
            except (subprocess.CalledProcessError, EOFError):
                failed.append(f"{large.name} ({interface})")
            title = ["", ""]
    return failed


def main() -> None:
    needs = {"start": None} | {feature.name: feature.needs for feature in features(SMALL)}
    parser = data_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=needs, default=[*needs], help="these rows")
    parser.add_argument("--out", type=Path, help="a new folder, to keep the runs and their logs")
    arguments = parser.parse_args()
    names = set(arguments.only)
    for name in reversed(needs):  # a feature comes after the one that it needs
        if name in names and needs[name]:
            names.add(needs[name])
    if "start" in names:
        time_start()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.out or Path(scratch)).resolve()
        if failed := time_features(names, arguments.data.resolve(), folder):
            sys.exit(f"These failed: {', '.join(failed)}. With --out, {LOG} tells why.")


if __name__ == "__main__":
    main()
