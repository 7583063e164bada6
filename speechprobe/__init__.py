"""Probe what speech and language models represent at a word."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from corpora.errors import InputError as InputError
    from speechprobe.api.behaviour import Answers as Answers
    from speechprobe.api.behaviour import intervene as intervene
    from speechprobe.api.behaviour import lens as lens
    from speechprobe.api.behaviour import transcribe as transcribe
    from speechprobe.api.layers import layers as layers
    from speechprobe.api.layers import probe as probe
    from speechprobe.api.layers import similarity as similarity
    from speechprobe.api.layers import split_into_frames as split_into_frames
    from speechprobe.api.layers import split_into_phones as split_into_phones
    from speechprobe.api.recipes import analyze as analyze
    from speechprobe.api.recipes import apply as apply
    from speechprobe.api.recipes import fit_formula as fit_formula
    from speechprobe.api.recipes import predict as predict
    from speechprobe.api.recipes import run as run
    from speechprobe.api.recipes import times as times
    from speechprobe.api.steps import activations as activations
    from speechprobe.api.steps import add_times as add_times
    from speechprobe.api.steps import open_corpus as open_corpus
    from speechprobe.api.steps import read_items as read_items
    from speechprobe.api.steps import select as select
    from speechprobe.api.words import WordVectors as WordVectors
    from speechprobe.api.words import word_vectors as word_vectors
    from speechprobe.engine.activations import Activations as Activations
    from speechprobe.runs.results import Results as Results

__version__ = "0.2.0"

_MODULES = {
    "corpora.errors": ("InputError",),
    "speechprobe.api.behaviour": ("Answers", "intervene", "lens", "transcribe"),
    "speechprobe.api.recipes": ("analyze", "apply", "fit_formula", "predict", "run", "times"),
    "speechprobe.api.layers": (
        *("layers", "probe", "similarity"),
        *("split_into_frames", "split_into_phones"),
    ),
    "speechprobe.api.steps": ("activations", "add_times", "open_corpus", "read_items", "select"),
    "speechprobe.api.words": ("WordVectors", "word_vectors"),
    "speechprobe.engine.activations": ("Activations",),
    "speechprobe.runs.results": ("Results",),
}
__all__ = [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> object:
    """Each name is imported on first use, so that `--help` and model code start quickly."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
