"""Erasing a label from each unit's word, with erasers that were fitted on other groups."""

import numpy as np
import pandas as pd

from corpora.io.files import digest
from speechprobe.analyses.behaviour.erasure import assign_folds, fit_eraser, random_eraser
from speechprobe.engine.asking import Asker
from speechprobe.models.answers.edits import Erase
from speechprobe.models.answers.questions import Layers, ListLayers

_VERSION = 1  # raise it when the same states would give other erasers


def erase(
    asker: Asker, layers: Layers, units: pd.DataFrame, label: str, group: str
) -> pd.DataFrame:
    """The rows of `Erase` for one component, with the number of `dimensions` that were removed."""
    [component] = layers.components
    keys, stored = asker.mean_states(component, units)
    keyed = units.assign(key=keys).sort_values("key")  # so that the rows' order counts for nothing
    reasons = keyed["key"].map(stored.reasons(keys))
    reasons = reasons.mask(keyed[label].isna(), "unit has no value of the label")
    parts = [reasons.dropna().to_frame("dropped")]
    if (usable := keyed[reasons.isna()]).empty:
        return parts[0]
    numbers = asker.ask(ListLayers(layers), usable[:1])["layer"].tolist()
    folds = assign_folds(usable[label], usable[group], asker.seed)
    for fold in sorted(set(folds.tolist())):
        others, erasers = usable[folds != fold], {}
        for layer in numbers:
            eraser = fit_eraser(stored.layer(others["key"].tolist(), layer), others[label])
            rng = np.random.default_rng([asker.seed, fold, layer])
            erasers[layer] = eraser, random_eraser(eraser, rng)
        fitted_on = others["key"].tolist(), others[label].tolist()
        identity = digest("erase", _VERSION, component, numbers, fold, fitted_on)
        rows = asker.ask(Erase(component, erasers), usable[folds == fold], identity)
        ranks = {layer: eraser.rank for layer, (eraser, _) in erasers.items()}
        parts.append(rows.assign(dimensions=rows["layer"].map(ranks)) if "layer" in rows else rows)
    return pd.concat(parts)
