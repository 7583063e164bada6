"""Python's collector of reference cycles, in the processes that are ours to set up."""

import atexit
import gc

_NEW_OBJECTS = 50_000  # between collections; Python's own 700 suits small programs


def collect_rarely() -> None:
    """By default, a quarter of the time to import torch and transformers goes to the collector.

    It walks their million objects again and again, and several times more at exit.
    """
    gc.set_threshold(_NEW_OBJECTS)
    atexit.register(gc.freeze)
