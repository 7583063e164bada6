"""What a Dask worker does with a job.

A worker imports this in a thread, where dask-jobqueue cannot be imported. So it is apart from
the module that starts clusters.
"""

import multiprocessing
import threading
from functools import cache

from distributed import get_worker

from corpora.parallel import Cores, core_count
from speechprobe.engine.running.pipeline import Job, Pipeline

_starting = threading.Lock()


def run_job(job: Job) -> None:
    """Each of a worker's threads carries one job, and they take turns on its device."""
    with _starting:
        pipeline = _pipeline_of_worker()
    job.write(pipeline.compute(job))


@cache
def _pipeline_of_worker() -> Pipeline:
    """It ends with the worker."""
    is_nannied = multiprocessing.current_process().daemon  # and so may start no process
    return Pipeline(Cores(1 if is_nannied else min(get_worker().state.nthreads, core_count())))
