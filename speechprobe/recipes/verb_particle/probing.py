"""Training a probe at each layer, and scoring the test items with it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from corpora.errors import InputError
from speechprobe.analyses.probes import Examples, apply_probes, train_probes
from speechprobe.engine.activations import Activations
from speechprobe.recipes.verb_particle.items.drawing import MIN_POSITIVES
from speechprobe.runs.keys import Key


@dataclass(frozen=True)
class Scored:
    """A record for each probe, and a row for each of its logits. Both name the probe."""

    probes: list[dict[str, Any]]
    logits: pd.DataFrame


def score_items(
    activations: Activations, key: Key, controls: Collection[str], seed: int, projection_width: int
) -> Scored:
    """The probes of `key`, and those of the `controls` that need only the same vectors."""
    train, validation, test = (
        activations.where(activations.units["split"] == split)
        for split in ("train", "validation", "test")
    )
    labels = [(part.units["role"] != "negative").to_numpy(bool) for part in (train, validation)]
    positives = int(labels[0].sum())
    if min(positives, len(train) - positives) < MIN_POSITIVES or not validation or not test:
        reasons = Counter(drop.reason for drop in activations.dropped)
        cause = max(reasons, key=reasons.__getitem__, default="too few items")
        raise InputError(
            f"{key.model} leaves too few words to probe ({cause}). Use another model or more data."
        )

    ids, records, tables = pd.Categorical(test.units["item"]), [], []
    for layer in range(activations.layers):
        examples = (
            Examples(train.layer(layer), labels[0]),
            Examples(validation.layer(layer), labels[1]),
        )
        is_last = layer == activations.layers - 1
        with threadpool_limits(1):  # faster at this size, and the same on every machine
            trained = list(train_probes(*examples, controls, seed, projection_width, is_last))
        logits = apply_probes([fit.probe for fit in trained], test, layer)
        for fit, values in zip(trained, logits, strict=True):
            control, number = (fit.control, fit.seed) if fit.control else (key.control, key.seed)
            names = {"control": control, "seed": number, "layer": layer}
            quality = {"accuracy": fit.accuracy, "positives": positives}
            records.append({**names, **quality, "converged": fit.probe.converged})
            tables.append(pd.DataFrame({**names, "item": ids, "logit": values}))
    whole = pd.concat(tables, ignore_index=True).astype({"control": "category"})
    return Scored(records, whole)
