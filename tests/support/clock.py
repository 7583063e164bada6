"""Time that passes only when the code under test sleeps."""

import time


class Clock:
    def __init__(self, monkeypatch):
        self.now = 0
        monkeypatch.setattr(time, "sleep", self._sleep)

    def _sleep(self, seconds):
        self.now += seconds
