"""A job that records where it ran. Workers import it, so it needs little else."""

import os
from dataclasses import dataclass
from pathlib import Path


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
