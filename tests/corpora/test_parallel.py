import os
import time

import pytest
from threadpoolctl import threadpool_info

from corpora import parallel
from corpora.parallel import Cores, map_on_threads


def place_of(number):
    deadline = time.thread_time() + 0.002
    while time.thread_time() < deadline:
        pass
    return number, os.getpid(), {library["num_threads"] for library in threadpool_info()}


def test_short_work_starts_no_process(monkeypatch):
    monkeypatch.delattr(parallel, "processes")
    with Cores(2) as cores:
        assert list(cores.map(abs, range(-5, 0))) == [5, 4, 3, 2, 1]


@pytest.mark.slow
def test_long_work_moves_to_processes_in_order_and_with_one_thread(monkeypatch):
    monkeypatch.setattr(parallel, "PATIENCE_SECONDS", 0.01)
    with Cores(2) as cores:
        for expected, (number, process, threads) in enumerate(cores.map(place_of, range(10**5))):
            assert number == expected
            assert threads <= {1}
            if process != os.getpid():
                break
    assert 0 < number < 10**5 - 1
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


def test_threads_keep_the_order_and_take_only_a_few_batches_ahead(monkeypatch):
    monkeypatch.setattr(parallel, "core_count", lambda: 3)
    batches = iter(range(-100, 0))
    results = map_on_threads(abs, batches)
    assert next(results) == 100
    taken = next(batches)
    assert taken < -90
    assert list(results) == [n for n in range(99, 0, -1) if n != -taken]
