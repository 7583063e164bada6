"""Running jobs on Dask: a scheduler that is already up, or one whose workers Slurm starts."""

import logging
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from typing import Any

from distributed import Client, KilledWorker, as_completed

from corpora.errors import InputError, first_line
from speechprobe.engine.running.dask_worker import run_job
from speechprobe.engine.running.pipeline import Job
from speechprobe.engine.running.slurm import require_jobs, start_jobs

CONNECT_SECONDS = 15
PATIENCE_SECONDS = 30  # between looks at a cluster that has finished nothing

log = logging.getLogger(__name__)


class Cluster(ExitStack):
    def __init__(self, address: str | None, slurm: dict[str, Any] | None) -> None:
        super().__init__()
        self._is_waiting = False
        self._slurm = None if address else self.enter_context(start_jobs(slurm or {}))
        try:
            client = Client(address or self._slurm, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            self.close()
            raise InputError(
                f"No Dask scheduler answers at {address or 'this node'} ({first_line(error)})."
                " Check --scheduler or [slurm]."
            ) from error
        self._client = self.enter_context(client)

    def run(self, jobs: Sequence[Job]) -> Generator[Job]:
        """Dask gives a dead worker's jobs to the others."""
        job_of = dict(zip(self._client.map(run_job, jobs, pure=False), jobs, strict=True))
        finished = as_completed(job_of, loop=self._client.loop)
        try:
            while job_of:
                self._wait_for(finished)
                future = next(finished)
                future.result()
                yield job_of.pop(future)
        except KilledWorker as error:
            raise InputError(
                "Several workers died on one job. Give them more memory, and run the command again."
            ) from error
        finally:
            self._client.cancel(list(job_of))

    def _wait_for(self, finished: as_completed) -> None:
        next_look = time.monotonic() + PATIENCE_SECONDS
        while not finished.has_ready():
            time.sleep(0.05)
            if time.monotonic() > next_look:
                self._look_for_workers()
                next_look = time.monotonic() + PATIENCE_SECONDS

    def _look_for_workers(self) -> None:
        was_waiting, self._is_waiting = self._is_waiting, not self._client.nthreads()
        if self._is_waiting and self._slurm is not None:
            require_jobs(self._slurm)
        if self._is_waiting and not was_waiting:
            log.warning("The scheduler has no workers. Waiting for one to start.")
