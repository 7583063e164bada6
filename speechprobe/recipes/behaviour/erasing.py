"""Erasing a label from each unit's word, with erasers that were fitted on other groups."""

import numpy as np
import pandas as pd

from corpora.io.files import digest
from speechprobe.analyses.behaviour.erasure import assign_folds, fit_eraser, random_eraser
from speechprobe.engine.asking import Asker
from speechprobe.models.answers.edits import Erase
from speechprobe.models.answers.questions import Layers, ListLayers

_VERSION = 2  # raise it when the same states would give other erasers
_NO_VALUE = "unit has no value of the label"
_UNSEEN = "unit's class is in no other fold, so no eraser knows it"


def erase(
    asker: Asker, layers: Layers, units: pd.DataFrame, labels: pd.Series, group: str
) -> pd.DataFrame:
    """The rows of `Erase` for one component, with the number of `dimensions` that were removed.

    `labels` has each unit's number or class.
    """
    [component] = layers.components
    found, stored = asker.mean_states(component, units)
    keys = pd.Series(found, units.index, dtype="str").sort_values()  # so that order does not count
    reasons = keys.map(stored.reasons(found)).astype(object)
    reasons = reasons.mask(labels.isna() | labels.isin([np.inf, -np.inf]), _NO_VALUE)
    parts = [reasons.dropna().to_frame("dropped")]
    if (keys := keys[reasons.isna()]).empty:
        return parts[0]
    usable, labels = units.loc[keys.index], labels.loc[keys.index]
    numbers = asker.ask(ListLayers(layers), usable[:1])["layer"].tolist()
    has_classes = not pd.api.types.is_float_dtype(labels)
    if has_classes and usable[group].groupby(labels).nunique().max() == 1:
        group = "segment"  # no speaker can be erased by what is known of the others
    folds = assign_folds(labels, usable[group], asker.seed)
    for fold in sorted(set(folds.tolist())):
        is_held, erasers = folds == fold, {}
        others, known = keys[~is_held].tolist(), labels[~is_held]
        is_unseen = is_held & has_classes & ~labels.isin(known)
        parts.append(pd.DataFrame({"dropped": _UNSEEN}, usable.index[is_unseen]))
        for layer in numbers:
            eraser = fit_eraser(stored.layer(others, layer), known)
            rng = np.random.default_rng([asker.seed, fold, layer])
            erasers[layer] = eraser, random_eraser(eraser, rng)
        identity = digest("erase", _VERSION, component, numbers, fold, (others, known.tolist()))
        rows = asker.ask(Erase(component, erasers), usable[is_held & ~is_unseen], identity)
        ranks = {layer: eraser.rank for layer, (eraser, _) in erasers.items()}
        parts.append(rows.assign(dimensions=rows["layer"].map(ranks)) if "layer" in rows else rows)
    return pd.concat([part for part in parts if len(part)])
