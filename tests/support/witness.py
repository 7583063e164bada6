"""A job that records where it ran. Workers import it, so it needs little else."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from corpora.parallel import Cores


@dataclass(frozen=True)
class Witness:
    path: Path
    size = 1

    def prepare(self):
        return os.environ["CUDA_VISIBLE_DEVICES"]

    def forward(self, device):
        if self.path.name == "die":
            os._exit(1)
        return f"{device} {os.getpid()}"

    def write(self, output):
        self.path.write_text(output)


class FinishingWitness(Witness):
    def finish(self, output):
        return f"{output} {os.getpid()}"


def started_cores(count):
    """Cores that do no more work in this process."""
    cores = Cores(count)
    cores.start(__name__)
    while cores.submit(_process, None).result() == os.getpid():
        time.sleep(0.02)
    return cores


def _process(_):
    return os.getpid()
