"""Running jobs: in this process, on a worker for each GPU, or on a Dask cluster.

A job writes its own shard to the run folder and returns nothing, so that where it runs
cannot change a result.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from functools import partial
from typing import Any, Protocol

from corpora.errors import InputError, first_line
from corpora.parallel import follow_parent
from speechprobe.engine.progress import progress_bar
from speechprobe.models.loading import release, resolve_device
from speechprobe.models.protocol import Hardware
from speechprobe.settings import MachineSettings

_model_in_use = threading.Lock()  # a Dask worker has threads, and hooks on one model would mix


class Job(Protocol):
    """A piece of work in three stages. Only `forward` needs the device."""

    @property
    def size(self) -> int: ...

    def prepare(self) -> Any:
        """Decode and tokenize. This may run while the device is busy with another job."""

    def forward(self, prepared: Any) -> Any: ...

    def write(self, output: Any) -> None: ...


def run_job(job: Job) -> None:
    prepared = job.prepare()
    with _model_in_use:
        output = job.forward(prepared)
    job.write(output)


class Workers(ExitStack):
    """Starts nothing until there is work, and stops all that it started."""

    def __init__(
        self,
        settings: MachineSettings | None = None,
        trust_remote_code: bool = False,
        keep_model: bool = False,
    ) -> None:
        super().__init__()
        self._settings = settings = settings or MachineSettings()
        if settings.device not in ("auto", "cpu") and not settings.uses_cluster:
            resolve_device(settings.device)  # refuses one that is not here, before any long work
        self._execute: Callable[[Sequence[Job]], Iterator[Job]] | None = None
        self.hardware = Hardware(
            settings.device, settings.device_map, settings.batch_size, trust_remote_code
        )
        if not keep_model:  # a notebook may well ask for it again
            self.callback(release)

    @property
    def segments_per_job(self) -> int:
        """Enough to fill a GPU's batches, and on a CPU few enough that a kill loses little."""
        device = self.hardware.device
        if not self._settings.uses_cluster:
            device = resolve_device(device)
        return 16 if device in ("auto", "cpu") else 128

    def run(self, jobs: Sequence[Job], description: str) -> None:
        self._execute = self._execute or self._start()
        with progress_bar(description, sum(job.size for job in jobs)) as advance:
            for job in self._execute(jobs):
                advance(job.size)

    def _start(self) -> Callable[[Sequence[Job]], Iterator[Job]]:
        if self._settings.uses_cluster:
            return self._start_dask()
        if self.hardware.device in ("auto", "cuda") and not self.hardware.device_map:
            import torch

            if (count := torch.cuda.device_count()) > 1:
                visible = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(count)))
                return self.enter_context(DevicePool(visible.split(",")[:count])).run
        return _in_this_process

    def _start_dask(self) -> Callable[[Sequence[Job]], Iterator[Job]]:
        try:
            from speechprobe.engine.cluster import Cluster
        except ModuleNotFoundError as error:
            raise InputError(
                "Dask is not installed. Install speechprobe with its `cluster` extra."
            ) from error
        cluster = self.enter_context(Cluster(self._settings.scheduler, self._settings.slurm))
        return partial(cluster.run, run_job)


def _in_this_process(jobs: Sequence[Job]) -> Iterator[Job]:
    with ThreadPoolExecutor(1) as preparer:
        upcoming = preparer.submit(jobs[0].prepare)
        for index, job in enumerate(jobs, 1):
            prepared = upcoming.result()
            if index < len(jobs):
                upcoming = preparer.submit(jobs[index].prepare)
            job.write(job.forward(prepared))
            yield job


class DevicePool(ExitStack):
    """One process for each GPU, which sees that GPU alone."""

    def __init__(self, devices: Sequence[str]) -> None:
        import loky

        super().__init__()
        self._pools = [
            loky.ProcessPoolExecutor(
                1, initializer=follow_parent, env={"CUDA_VISIBLE_DEVICES": device}
            )
            for device in devices
        ]
        for pool in self._pools:
            self.callback(pool.shutdown, kill_workers=True)

    def run(self, jobs: Sequence[Job]) -> Iterator[Job]:
        try:
            futures = {
                self._pools[i % len(self._pools)].submit(run_job, job): job
                for i, job in enumerate(jobs)
            }
            for future in as_completed(futures):
                future.result()
                yield futures[future]
        except BrokenExecutor as error:
            raise InputError(
                f"A worker died ({first_line(error)}). Run the command again to go on."
            ) from error


def check_delivered(is_complete: bool) -> None:
    if not is_complete:
        raise InputError(
            "The workers' results did not arrive. They must see the run folder at the same path."
        )
