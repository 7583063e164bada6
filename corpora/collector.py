"""Python's collector of reference cycles, in the processes that are ours to set up."""

import atexit
import gc
import sys

_NEW_OBJECTS = 50_000  # between collections; Python's own 700 suits small programs


def collect_rarely() -> None:
    """By default, a quarter of the time to import torch and transformers goes to the collector.

    It walks their million objects again and again, and several times more at exit.
    """
    gc.set_threshold(_NEW_OBJECTS)
    atexit.register(_skip_last_collections)


def _skip_last_collections() -> None:
    # From 3.9 on, torch's triton prints 30 lines of leaks at exit unless its types are collected.
    version = getattr(sys.modules.get("triton"), "__version__", "0.0")
    if [int(part) for part in version.split(".")[:2]] < [3, 9]:
        gc.freeze()
