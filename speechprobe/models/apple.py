"""Apple's GPU, which `--device auto` uses only for a model that gives the CPU's vectors there.

Its kernels vary with the versions of macOS and torch, and some have been wrong without an error.
So the comparison is made on the user's machine, with the user's model and passages.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from corpora.errors import InputError, first_line
from corpora.records import Drop
from speechprobe.models.catalogue import ModelSpec
from speechprobe.models.protocol import Hardware, Passage, Reading, View

TOLERANCE = 1e-3  # of a vector's length; float32's own rounding moves it by 1e-4 or less

log = logging.getLogger(__name__)


def is_on_offer(hardware: Hardware) -> bool:
    import torch

    is_free = hardware.device == "auto" and not hardware.device_map
    return is_free and torch.backends.mps.is_available()


def choose_hardware(
    model: ModelSpec,
    path: Path,
    hardware: Hardware,
    passages: Sequence[Passage],
    views: Sequence[View],
) -> Hardware:
    """Apple's GPU if every layer's vectors for the passages are the CPU's, and else the CPU."""
    cpu, gpu = (replace(hardware, device=device) for device in ("cpu", "mps"))
    expected = model.load(cpu, path).read(passages, views)
    try:
        difference = _largest_difference(model.load(gpu, path).read(passages, views), expected)
    except (RuntimeError, TypeError, InputError) as error:  # a lacking kernel, type or memory
        cause = first_line(error)
    else:
        if difference <= TOLERANCE:
            return gpu
        cause = f"its vectors differ from the CPU's by {difference:.1e} of their length"
    log.warning("%s runs on the CPU, and not on Apple's GPU: %s.", model.label, cause)
    return cpu


def _largest_difference(found: Sequence[Reading], expected: Sequence[Reading]) -> float:
    """NaN if a vector holds one, or if there is nothing to compare."""
    on_gpu = {(view, id): v for view, id, v in found if not isinstance(v, Drop)}
    differences = [
        np.linalg.norm(on_gpu[view, id] - vectors, axis=1) / np.linalg.norm(vectors, axis=1)
        for view, id, vectors in expected
        if not isinstance(vectors, Drop)
    ]
    return float(np.concatenate(differences).max()) if differences else np.nan
