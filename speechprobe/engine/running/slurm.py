"""Dask workers started as Slurm jobs, through dask-jobqueue."""

import getpass
import shutil
import subprocess
from typing import Any

from dask_jobqueue import SLURMCluster
from platformdirs import user_cache_path

from corpora.errors import InputError, first_line

_NO_WEB_PAGES = "127.0.0.1:0"  # Dask always opens this port, even with its dashboard off
# Dask would pause for good a worker whose model fills its memory. Slurm holds the limit anyway.
_WORKER_FLAGS = ["--memory-limit", "0", "--no-dashboard", "--dashboard-address", _NO_WEB_PAGES]


def start_jobs(settings: dict[str, Any]) -> SLURMCluster:
    """Each Slurm job is one process with one model, which has all the job's cores."""
    if not shutil.which("sbatch"):
        raise InputError(
            "This machine has no `sbatch`. Run on a Slurm login node, or remove [slurm]."
        )
    options = dict(settings)
    jobs = options.pop("jobs", 1)
    if not isinstance(jobs, int) or jobs < 1:
        raise InputError(f"In [slurm], jobs cannot be {jobs!r}: give a number from 1 up.")
    try:
        # Whoever reaches a scheduler can run code as its owner, so each run has a key of its own.
        cluster = SLURMCluster(security=True, **_with_defaults(options))
    except (TypeError, ValueError) as error:
        raise InputError(f"The [slurm] settings are not valid: {first_line(error)}.") from error
    # Dask submits in the background, where a refusal would only be logged.
    trial = _ask(["sbatch", "--test-only"], cluster.job_script())
    if trial.returncode:
        cluster.close()
        raise InputError(
            f"Slurm refuses the jobs ({' '.join(trial.stderr.split())}). Mend [slurm]."
        )
    cluster.scale(jobs=jobs)
    return cluster


def _with_defaults(options: dict[str, Any]) -> dict[str, Any]:
    keys = user_cache_path("speechprobe") / "slurm"  # the nodes share the home folder
    keys.mkdir(mode=0o700, parents=True, exist_ok=True)
    scheduler = {"dashboard": False, "dashboard_address": _NO_WEB_PAGES}
    return {
        "job_name": "speechprobe",
        "cores": 1,
        "processes": 1,
        "nanny": False,  # a nanny would hold torch to one thread
        "shared_temp_directory": str(keys),
        **options,
        "scheduler_options": scheduler | options.get("scheduler_options", {}),
        "worker_extra_args": [*_WORKER_FLAGS, *options.get("worker_extra_args", ())],
    }


def require_jobs(cluster: SLURMCluster) -> None:
    """Stop once every job has ended, since no worker will ever come."""
    ours = {job.job_id for job in list(cluster.workers.values())}
    queue = _ask(["squeue", "--noheader", "--format=%i", f"--user={getpass.getuser()}"])
    is_submitting = None in ours
    # A busy Slurm may not answer, which says nothing about the jobs.
    if not (is_submitting or queue.returncode or ours & set(queue.stdout.split())):
        raise InputError(
            "All the Slurm jobs have ended, by their time limit or by a fault that their"
            " slurm-*.out files name. Run the command again to go on."
        )


def _ask(command: list[str], script: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=script, capture_output=True, text=True, check=False)
