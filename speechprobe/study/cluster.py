"""Dask: a scheduler that is already running, or workers started through Slurm."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from distributed import Client, KilledWorker, as_completed

from corpora.errors import InputError, first_line

Job = TypeVar("Job")

CONNECT_SECONDS = 15


@contextmanager
def connect(address: str | None, slurm: dict[str, Any] | None) -> Iterator[Client]:
    with ExitStack() as stack:
        cluster = None
        if address is None:
            if not shutil.which("sbatch"):
                raise InputError(
                    "This machine has no `sbatch`. Run on a Slurm login node, or remove [slurm]."
                )
            options = dict(slurm or {})
            jobs = options.pop("jobs", 1)
            cluster = stack.enter_context(slurm_cluster(options))
            cluster.scale(jobs=jobs)
        try:
            client = Client(address or cluster, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({first_line(error)}). Check --scheduler."
            ) from error
        yield stack.enter_context(client)


def slurm_cluster(options: dict[str, Any]) -> Any:
    """Each Slurm job is one process with one model, which has all the job's cores."""
    from dask_jobqueue import SLURMCluster

    defaults = {"cores": 1, "processes": 1, "job_cpu": options.get("cores", 1), "nanny": False}
    scheduler = {
        "dashboard": False,
        "dashboard_address": "127.0.0.1:0",
        **options.get("scheduler_options", {}),
    }
    try:
        return SLURMCluster(**{**defaults, **options, "scheduler_options": scheduler})
    except (TypeError, ValueError) as error:
        raise InputError(f"The [slurm] settings are not valid: {first_line(error)}.") from error


def run_on_cluster(
    client: Client, work: Callable[[Job], None], jobs: Sequence[Job]
) -> Iterator[Job]:
    """Dask gives a dead worker's jobs to the others."""
    futures = client.map(work, jobs, pure=False)
    job_of = dict(zip(futures, jobs, strict=True))
    try:
        for future in as_completed(futures, loop=client.loop):
            future.result()
            yield job_of.pop(future)
    except KilledWorker as error:
        raise InputError(
            "Several workers died on one job. Give them more memory, and run the command again."
        ) from error
    finally:
        client.cancel(list(job_of))
