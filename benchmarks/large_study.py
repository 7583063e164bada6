"""The default study on 6,000 clips of real speech, from the start of Python to the report.

It is meant for a GPU. It then sets some of that run's word times beside the CPU's.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.stopwatch import STUDY_STEPS, Stopwatch
from corpora.collector import collect_rarely

CUT = 6_200  # a few of them give no item
SAMPLING = {"standalone": "any", "max_per_phrase": 1_000}
_CLIPS_ON_CPU = 100


def study(folder: Path) -> None:
    """In a process of its own, as the command would be."""
    collect_rarely()
    from speechprobe.api.recipes import run

    watch = Stopwatch()
    with watch.watching(STUDY_STEPS):
        watch.seconds["imports"] = time.time() - psutil.Process().create_time()
        with watch.step("torch's imports, tables, TextGrids, report"):
            results = run(corpus=folder / "clips.csv", out=folder / "run", **SAMPLING)
    watch.print(len(results.table("segments")))


def print_time_agreement(folder: Path) -> None:
    """Of the first clips' "up"s, aligned one at a time and in float32."""
    from speechprobe import Results, add_times, open_corpus, select

    units = select(open_corpus(folder / "clips.csv", max_documents=_CLIPS_ON_CPU), "[up]")
    timed = add_times(units, device="cpu", dtype="float32"), Results(folder / "run").table("items")
    on_cpu, in_run = (table.set_index("item")[["start", "end"]] for table in timed)
    errors = 1000 * (on_cpu - in_run).dropna().abs().stack()
    print(
        f"{len(errors)} word edges differ from the CPU's by {errors.mean():.2f} ms on average, and"
        f" by {errors.max():.0f} ms at most."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="the reference data")
    parser.add_argument("--study", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.study:
        study(arguments.study)
        return
    from benchmarks.clips import cut_many_clips

    with tempfile.TemporaryDirectory() as folder:
        cut_many_clips(arguments.data, CUT).to_csv(Path(folder, "clips.csv"), index=False)
        subprocess.run([sys.executable, "-m", __spec__.name, "--study", folder], check=True)
        print_time_agreement(Path(folder))


if __name__ == "__main__":
    main()
