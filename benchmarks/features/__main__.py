"""Time every feature at a small size, at ten times that, and again with nothing left to do.

Each command is a new process. Each Python call is in a new process too, but one that has already
imported the libraries, as a notebook's has. Rows are printed as they finish, as Markdown.
"""

import subprocess
import tempfile
from collections.abc import Collection
from pathlib import Path

from benchmarks.features.inputs import write_inputs
from benchmarks.features.rows import features
from benchmarks.features.timers import LIBRARIES, time_call, time_command
from benchmarks.measuring import run_cli, run_python
from benchmarks.reference import data_parser

SMALL, LARGE = 1, 10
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


def time_features(names: Collection[str], data: Path, scratch: Path) -> None:
    interfaces = {"Command": time_command, "Python": time_call}
    for interface in interfaces:
        for scale in (SMALL, LARGE):
            write_inputs(data, scratch / f"{interface}-{scale}", scale)
    print_row(*HEADINGS)
    print_row(*["---"] * len(HEADINGS))
    for small, large in zip(features(SMALL), features(LARGE), strict=True):
        title = [large.name, large.size]
        offered = {"Command": large.arguments, "Python": large.call}
        for interface in filter(offered.get, interfaces) if large.name in names else ():
            [first] = interfaces[interface](small, scratch / f"{interface}-{SMALL}", 1)
            second, rerun = interfaces[interface](large, scratch / f"{interface}-{LARGE}", 2)
            seconds = (f"{cost.seconds:.1f}" for cost in (first, second, rerun))
            print_row(*title, interface, *seconds, f"{first.gigabytes:.1f}, {second.gigabytes:.1f}")
            title = ["", ""]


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
        time_features(names, arguments.data.resolve(), (arguments.out or Path(scratch)).resolve())


if __name__ == "__main__":
    main()
