import pytest

from speechprobe import InputError
from speechprobe.study.machine import loading
from speechprobe.study.machine.loading import Hardware, Recipe, get_reader, release_model
from speechprobe.study.machine.workers import DevicePool
from tests.support.witness import Witness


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
