"""A real scheduler and real workers on loopback, with shell scripts in place of Slurm."""

import os
import socket
import ssl

import pytest

from speechprobe import InputError
from speechprobe.engine.running.workers import Workers
from speechprobe.settings.groups import MachineSettings
from tests.support.builders import ROOT
from tests.support.witness import Witness

pytestmark = pytest.mark.slow
cluster = pytest.importorskip("speechprobe.engine.running.cluster", exc_type=ModuleNotFoundError)

COMMANDS = {
    "sbatch": """
        if [ "$1" = --test-only ]; then
            grep -q -- '-p speech' && exit 0
            echo 'sbatch: error: invalid partition specified' >&2; exit 1
        fi
        sed 's/^[^#]/exec &/' "$1" > job.$$
        { bash job.$$ & echo $! > $$.running; wait; rm $$.running; } > slurm-$$.out 2>&1 &
        echo "Submitted batch job $$"
    """,
    "squeue": "ls | sed -n 's/.running$//p'",
    "scancel": '[ ! -e "$1.running" ] || kill "$(cat "$1.running")"',
}
SLURM = {"jobs": 2, "cores": 3, "memory": "16GB", "queue": "speech", "interface": "lo"}


@pytest.fixture(autouse=True)
def _slurm_commands(tmp_path, monkeypatch):
    for name, script in COMMANDS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 1)


def test_jobs_do_the_work_and_the_command_stops_when_the_last_one_dies(tmp_path):
    jobs = [Witness(tmp_path / f"work{number}") for number in range(6)]
    with Workers(MachineSettings(slurm=SLURM)) as workers:
        workers.run(jobs, "Working")
        assert str(os.getpid()) not in {job.path.read_text().split()[1] for job in jobs}
        with pytest.raises(InputError, match="All the Slurm jobs have ended"):
            workers.run([Witness(tmp_path / "die")], "Working")
    scripts = [file.read_text() for file in tmp_path.glob("job.*")]
    assert len(scripts) == 2
    assert all("--cpus-per-task=3" in script and "--nworkers" not in script for script in scripts)


def test_the_scheduler_admits_no_one_without_this_runs_key(tmp_path):
    stranger = ssl.create_default_context()
    stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
    with cluster.start_jobs(SLURM | {"jobs": 1, "python": "false"}) as started:
        protocol, _, port = started.scheduler_address.split(":")
        assert protocol == "tls"
        with (
            stranger.wrap_socket(socket.create_connection(("127.0.0.1", int(port)), 5)) as link,
            pytest.raises((ssl.SSLError, ConnectionError)),
        ):
            link.recv(1)
        assert {file.stat().st_mode & 0o77 for file in tmp_path.glob("speechprobe/slurm/*")} == {0}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"queue": "other"}, "Slurm refuses the jobs .*invalid partition"),
        ({"python": "false"}, "All the Slurm jobs have ended"),
        ({"memroy": "1GB"}, "not valid: .*memroy"),
        ({"jobs": "two"}, "jobs cannot be 'two'"),
    ],
)
def test_jobs_that_cannot_start_are_not_waited_for(tmp_path, change, message):
    with (
        Workers(MachineSettings(slurm=SLURM | change)) as workers,
        pytest.raises(InputError, match=message),
    ):
        workers.run([Witness(tmp_path / "work")], "Working")
