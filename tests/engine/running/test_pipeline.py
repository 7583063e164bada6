import os
import signal
import threading
import time
from dataclasses import dataclass, field

import numpy as np
import pytest

from corpora.parallel import Cores
from speechprobe.engine.running.pipeline import Pipeline
from speechprobe.models.loading import hold, release
from tests.support.witness import FinishingWitness, started_cores

PATIENCE = 30  # seconds; only a failing test waits for them


@dataclass
class Staged:
    """Calls `at[stage]` as it enters a stage, and notes the stage and its thread in `log`."""

    number: int
    log: list
    at: dict = field(default_factory=dict)
    size = 1

    def enter(self, stage):
        self.at.get(stage, int)()
        self.log.append((stage, self.number, threading.get_ident()))
        return self.number

    def prepare(self):
        return self.enter("prepare")

    def forward(self, prepared):
        return prepared + self.enter("forward")

    def finish(self, output):
        return output + self.enter("finish")

    def write(self, output):
        assert output == 3 * self.enter("write")


def run(jobs, **options):
    with Pipeline(Cores(1), **options) as pipeline:
        return list(pipeline.run(jobs))


def numbers(log, stage):
    return sorted(number for name, number, _ in log if name == stage)


def test_the_device_has_a_thread_of_its_own_and_few_jobs_are_in_memory():
    log = []
    run([Staged(number, log) for number in range(40)])
    assert numbers(log, "write") == list(range(40))
    [device] = {thread for stage, _, thread in log if stage == "forward"}
    assert device not in {thread for stage, _, thread in log if stage != "forward"}
    held = np.cumsum([{"prepare": 1, "write": -1}.get(stage, 0) for stage, _, _ in log])
    assert held.max() <= 3


def test_the_device_waits_for_a_slow_disk():
    log, slow = [], {"forward": lambda: time.sleep(0.002), "write": lambda: time.sleep(0.01)}
    jobs = [Staged(number, log, slow) for number in range(30)]
    with Pipeline(Cores(1)) as pipeline:
        pipeline._places = 18  # as on 16 cores
        assert len(list(pipeline.run(jobs))) == 30
    held = np.cumsum([{"forward": 1, "write": -1}.get(stage, 0) for stage, _, _ in log])
    assert held.max() <= 7


@pytest.mark.parametrize("stage", ["prepare", "finish", "write"])
def test_the_device_works_during_each_other_stage(stage):
    begun, meeting, log = threading.Event(), threading.Barrier(2, timeout=PATIENCE), []
    busy = Staged(1, log, {stage: lambda: (begun.set(), meeting.wait())})
    later = Staged(2, log, {"prepare": lambda: begun.wait(PATIENCE), "forward": meeting.wait})
    run([Staged(0, log), busy, later])
    assert numbers(log, "write") == [0, 1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["prepare", "forward", "finish", "write"])
def test_a_fault_in_any_stage_stops_the_rest_and_keeps_what_the_device_finished(stage):
    def fail():
        raise OSError("the fault")

    log, threads = [], threading.active_count()
    with pytest.raises(OSError, match="the fault"):
        run([Staged(number, log, {stage: fail} if number == 5 else {}) for number in range(900)])
    assert numbers(log, "write") == [number for number in numbers(log, "forward") if number != 5]
    assert len(numbers(log, "write")) >= 3
    assert len(numbers(log, "prepare")) < 899
    assert threading.active_count() == threads


@pytest.mark.slow
def test_ctrl_c_stops_a_network_in_the_middle_of_its_pass():
    import torch

    layer, ended = torch.nn.Identity(), []

    def long_pass():
        time.sleep(0.2)  # until the caller waits for it
        os.kill(os.getpid(), signal.SIGINT)
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            layer(time.sleep(0.001))
        ended.append(True)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run([Staged(0, [], {"forward": long_pass})])
    finally:
        signal.signal(signal.SIGINT, before)
    assert not ended
    assert layer(1) == 1


@pytest.mark.slow
def test_lanes_share_weights_but_neither_hooks_nor_cores():
    import torch

    meeting, seen, threads = threading.Barrier(2, timeout=PATIENCE), [], torch.get_num_threads()

    def look():
        seen.append((hold("network", lambda: torch.nn.Linear(2, 2)), torch.get_num_threads()))
        meeting.wait()

    run([Staged(number, [], {"forward": look}) for number in (0, 1)], lanes=2, threads=3)
    release()
    (one, its_threads), (other, _) = seen
    assert one.weight is other.weight
    assert one._forward_hooks is not other._forward_hooks
    assert (its_threads, torch.get_num_threads()) == (3, threads)


@pytest.mark.slow
def test_finishing_goes_to_other_processes_once_they_are_ready(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    jobs = [FinishingWitness(tmp_path / str(number)) for number in range(4)]
    with started_cores(2) as cores, Pipeline(cores) as pipeline:
        list(pipeline.run(jobs))
    for job in jobs:
        forward, finish = map(int, job.path.read_text().split())
        assert forward == os.getpid() != finish
