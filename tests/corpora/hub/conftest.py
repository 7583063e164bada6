import pytest

from tests.support.clock import Clock
from tests.support.hub import hub_in_this_process


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def repos():
    """What the hub holds. A test may change it at any time."""
    return {}


@pytest.fixture
def traffic(repos, clock, tmp_path, monkeypatch):
    with hub_in_this_process(repos, tmp_path / "hf", monkeypatch) as traffic:
        yield traffic
