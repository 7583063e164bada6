"""A feature's cost through each interface, on its first and on each later use of a folder."""

import multiprocessing
import os
import subprocess
from collections.abc import Callable
from contextlib import redirect_stderr
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.features.rows import Feature
from benchmarks.measuring import Cost, measured, run_cli

LOG = "output.log"
_MODEL_KINDS = "gpt_neox", "wav2vec2", "whisper"
LIBRARIES = [
    *(f"speechprobe.api.{name}" for name in ("behaviour", "layers", "recipes", "words")),
    *(f"transformers.models.{kind}.modeling_{kind}" for kind in _MODEL_KINDS),
    "transformers.models.auto.tokenization_auto",
    "spacy",
]

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(LIBRARIES)


def time_command(feature: Feature, folder: Path, times: int) -> list[Cost]:
    with (folder / LOG).open("a") as log:
        streams = {"stdout": log, "stderr": subprocess.STDOUT}
        return [run_cli(*feature.arguments, cwd=folder, **streams) for _ in range(times)]


def time_call(feature: Feature, folder: Path, times: int) -> list[Cost]:
    ours, theirs = _PROCESSES.Pipe()
    process = _PROCESSES.Process(target=_serve, args=(feature.call, folder, times, theirs))
    process.start()
    theirs.close()  # so that a call that fails ends the wait for it
    ours.recv()
    costs = []
    for _ in range(times):
        with measured(process.pid) as cost:
            ours.send("call")
            ours.recv()
        costs.append(cost)
    process.join()
    return costs


def _serve(call: Callable[[], object], folder: Path, times: int, timer: Connection) -> None:
    os.chdir(folder)
    timer.send("ready")
    with Path(LOG).open("a") as log, redirect_stderr(log):
        for _ in range(times):
            timer.recv()
            call()
            timer.send("done")
