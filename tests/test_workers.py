import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from speechprobe import InputError
from speechprobe.study import loading
from speechprobe.study.loading import Hardware, Recipe, get_reader, release_model
from speechprobe.study.workers import DevicePool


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


@pytest.mark.slow
def test_each_device_has_its_own_process_and_a_death_is_reported(tmp_path):
    jobs = [Witness(tmp_path / str(number)) for number in range(6)]
    with DevicePool(["3", "5"]) as pool:
        assert set(pool.run(jobs)) == set(jobs)
        assert sorted(seen[0] for seen in {job.path.read_text() for job in jobs}) == ["3", "5"]
        with pytest.raises(InputError, match="A worker died"):
            list(pool.run([Witness(tmp_path / "die")]))


def test_a_process_loads_a_model_once_and_holds_only_one(small_lm):
    first = get_reader(Recipe("text"), small_lm, Hardware("cpu"))
    assert get_reader(Recipe("text"), small_lm, Hardware("cpu")) is first
    twin = get_reader(Recipe("text", untrained_seed=0), small_lm, Hardware("cpu"))
    assert list(loading._loaded.values()) == [twin]
    release_model()


def test_a_slurm_job_is_one_worker_with_all_its_cores():
    pytest.importorskip("dask_jobqueue")
    from speechprobe.study.cluster import slurm_cluster

    options = {
        "cores": 8,
        "memory": "16GB",
        "queue": "speech",
        "scheduler_options": {"host": "127.0.0.1"},
    }
    with slurm_cluster(options) as cluster:
        script = cluster.job_script()
    assert all(part in script for part in ("-p speech", "--cpus-per-task=8", "--no-nanny"))
    assert "--nworkers" not in script
