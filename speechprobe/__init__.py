"""Probe what speech and language models represent at a word."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from speechprobe.api import InputError, Results, WordVectors, predict, run, word_vectors

__all__ = ["InputError", "Results", "WordVectors", "predict", "run", "word_vectors"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """The API is imported on first use, so that `--help` and model code start without it."""
    if name in __all__:
        return getattr(import_module("speechprobe.api"), name)
    raise AttributeError(name)
