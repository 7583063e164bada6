import pytest

from speechprobe import InputError
from speechprobe.engine.running.workers import DevicePool
from tests.support.witness import Witness


@pytest.mark.slow
def test_each_device_has_its_own_process_and_a_death_is_reported(tmp_path):
    jobs = [Witness(tmp_path / str(number)) for number in range(6)]
    with DevicePool(["3", "5"]) as pool:
        assert set(pool.run(jobs)) == set(jobs)
        assert sorted(seen[0] for seen in {job.path.read_text() for job in jobs}) == ["3", "5"]
        with pytest.raises(InputError, match="A worker died"):
            list(pool.run([Witness(tmp_path / "die")]))
