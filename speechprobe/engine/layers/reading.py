"""Every layer of a model with its first block's input, and the acoustic baseline."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from speechprobe.engine.activations import Activations
from speechprobe.engine.extracting import extract
from speechprobe.engine.running.workers import Workers
from speechprobe.engine.store import Store
from speechprobe.models.catalogue import LOG_MEL, ModelSpec
from speechprobe.models.protocol import INPUT, WITH_LEVEL, View


def read_layers(
    model: ModelSpec, components: Sequence[str], units: pd.DataFrame, store: Store, workers: Workers
) -> list[Activations]:
    """Each component's activations, all from one forward pass."""
    pairs = [(View(component), View(component, INPUT)) for component in components]
    found = extract(model, [view for pair in pairs for view in pair], units, store, workers)
    seed = model.options.untrained_seed
    return [
        replace(found[layers], input_store=found[before].store, untrained_seed=seed)
        for layers, before in pairs
    ]


def read_acoustic(units: pd.DataFrame, store: Store, workers: Workers) -> Activations:
    """Log-mel frames with their level, without which intensity would be an easy win."""
    view = View(LOG_MEL.family.components[0], WITH_LEVEL)
    return extract(LOG_MEL, [view], units, store, workers)[view]
