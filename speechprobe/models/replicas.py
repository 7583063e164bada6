"""Copies of a network that share its weights, so that several threads can run it at once.

A forward pass sets hooks and attributes on its modules, which two threads must not share.
"""

import copy
import gc
import threading
from types import FunctionType, ModuleType
from typing import TypeVar, cast

import numpy as np

Network = TypeVar("Network")

_thread = threading.local()


def use_replicas() -> None:
    """From now on, give the calling thread a copy of whichever network is held."""
    _thread.original = _thread.replica = None


def for_this_thread(network: Network) -> Network:
    if not hasattr(_thread, "replica"):
        return network
    if _thread.original is not network:
        _thread.original, _thread.replica = network, replicate(network)
    return cast(Network, _thread.replica)


def replicate(network: Network) -> Network:
    """A deep copy, but for tensors, arrays and tokenizers."""
    import torch

    shared, seen, waiting = {}, set(), [cast(object, network)]
    while waiting:
        part = waiting.pop()
        if id(part) in seen or isinstance(part, (type, FunctionType, ModuleType)):
            continue
        seen.add(id(part))
        if isinstance(part, (torch.Tensor, np.ndarray)) or "Tokenizer" in type(part).__name__:
            shared[id(part)] = part
        else:
            waiting += gc.get_referents(part)
    return copy.deepcopy(network, shared)
