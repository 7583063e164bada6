"""A job that records where it ran. Workers import it, so it needs little else."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Witness:
    path: Path
    size = 1

    def load(self):
        return os.environ["CUDA_VISIBLE_DEVICES"]

    def compute(self, device):
        if self.path.name == "die":
            os._exit(1)
        self.path.write_text(f"{device} {os.getpid()}")
