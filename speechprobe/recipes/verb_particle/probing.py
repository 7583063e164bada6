"""Training a probe at each layer, and scoring the test items with it."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from corpora.errors import InputError, UnusableError
from speechprobe.analyses.probes import (
    REPLICATES,
    Examples,
    Probe,
    apply_probes,
    replicate_probe,
    train_probes,
)
from speechprobe.engine.activations import Activations
from speechprobe.recipes.verb_particle.items.drawing import MIN_POSITIVES
from speechprobe.recipes.verb_particle.verdict.case import phrase_means
from speechprobe.runs.keys import Key

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scored:
    """A record for each probe, and a row for each of its logits. Both name the probe.

    The verdict's many replicates have no record, and a row for each `phrase` in place of each
    `item`, with its mean logit in SDs.
    """

    probes: list[dict[str, Any]]
    logits: pd.DataFrame
    layers: list[Probe] = field(default_factory=list)  # the probes of the key itself


def score_items(
    activations: Activations, key: Key, controls: Collection[str], seed: int, projection_width: int
) -> Scored:
    """The probes of `key`, and those of the `controls` that need only the same vectors.

    A placebo is probed at the last layer alone, and not at all if it has too few items.
    """
    is_placebo, last = key.control == "placebo", activations.layers - 1
    train, validation, test = (
        activations.where(activations.units["split"] == split)
        for split in ("train", "validation", "test")
    )
    labels = [(part.units["role"] != "negative").to_numpy(bool) for part in (train, validation)]
    positives = int(labels[0].sum())
    if min(positives, len(train) - positives) < MIN_POSITIVES or not validation or not test:
        if is_placebo:
            return Scored([], pd.DataFrame(columns=["control", "seed", "layer", "item", "logit"]))
        reasons = Counter(drop.reason for drop in activations.dropped)
        cause = max(reasons, key=reasons.__getitem__, default="too few items")
        raise InputError(
            f"{key.model} leaves too few words to probe ({cause}). Use another model or more data."
        )

    ids, records, tables, layers = pd.Categorical(test.units["item"]), [], [], []
    for layer in range(last if is_placebo else 0, last + 1):
        examples = (
            Examples(train.layer(layer), labels[0]),
            Examples(validation.layer(layer), labels[1]),
        )
        in_full = controls if key.is_main else ()
        with threadpool_limits(1):  # faster at this size, and the same on every machine
            trained = list(train_probes(*examples, in_full, seed, projection_width, layer == last))
        layers.append(trained[0].probe)
        logits = apply_probes([fit.probe for fit in trained], test, layer)
        for fit, values in zip(trained, logits, strict=True):
            control, number = (fit.control, fit.seed) if fit.control else (key.control, key.seed)
            names = {"control": control, "seed": number, "layer": layer}
            quality = {"accuracy": fit.accuracy, "positives": positives}
            records.append({**names, **quality, "converged": fit.probe.converged})
            tables.append(pd.DataFrame({**names, "item": ids, "logit": values}))
    tables += _replicates(examples[0], test, controls, seed, projection_width)
    whole = pd.concat(tables, ignore_index=True).astype({"control": "category", "item": "category"})
    return Scored(records, whole, layers)


def _replicates(
    training: Examples, test: Activations, controls: Collection[str], seed: int, width: int
) -> Iterator[pd.DataFrame]:
    last = test.layers - 1
    for control in filter(controls.__contains__, REPLICATES):
        try:
            with threadpool_limits(1):
                probes = replicate_probe(training, control, seed, width)
        except UnusableError as error:
            log.warning("The verdict lacks the %s replicates: %s.", control, error)
            continue
        if probes:
            logits = pd.DataFrame(apply_probes(probes, test, last).T)
            means = phrase_means(logits, test.units["phrase"]).rename_axis("phrase")
            rows = means.melt(var_name="seed", value_name="logit", ignore_index=False)
            yield rows.reset_index().astype({"seed": int}).assign(control=control, layer=last)
