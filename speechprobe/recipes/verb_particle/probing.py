"""Training a probe at each layer, and scoring the test items with it."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpora.errors import InputError, UnusableError
from corpora.parallel import Cores
from speechprobe.analyses.probes import (
    REPLICATES,
    Examples,
    Floats,
    Probe,
    TrainedProbe,
    apply_probes,
    replicate_probe,
    train_probes,
)
from speechprobe.engine.activations import Activations
from speechprobe.keys import Key
from speechprobe.recipes.verb_particle.items.drawing import MIN_POSITIVES
from speechprobe.recipes.verb_particle.similarity import score_similarity
from speechprobe.recipes.verb_particle.verdict.case import phrase_means

# A layer's probes with their logits; or the rows of replicates, or why there are none.
_Outcome = tuple[list[TrainedProbe], Floats] | pd.DataFrame | UnusableError | None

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
    dropped: dict[str, str] = field(default_factory=dict)  # the reason, by item


@dataclass(frozen=True)
class Probing:
    """The probes of `key`, and those of the `controls` that need only the same vectors."""

    activations: Activations
    key: Key
    controls: Collection[str]
    seed: int
    projection_width: int


@dataclass(frozen=True)
class _Part:
    """What one core does at a time: a layer's probes, or else one control's `replicates`."""

    train: Activations
    validation: Activations
    test: Activations
    controls: Collection[str]
    seed: int
    projection_width: int
    layer: int
    replicates: str | None = None


def score_items(probings: Sequence[Probing], cores: Cores) -> Iterator[Scored]:
    """Each one's result, which does not depend on the number of cores.

    A placebo is probed at the last layer alone, and not at all if it has too few items.
    """
    parts = [[] if _has_references(probing) else _parts_of(probing) for probing in probings]
    outcomes = cores.map(_fit, chain.from_iterable(parts))
    for probing, its_parts in zip(probings, parts, strict=True):
        if _has_references(probing):
            records, logits, dropped = score_similarity(**vars(probing))
            yield Scored(records, logits, dropped=dropped)
        else:
            yield _gather(probing.key, its_parts, islice(outcomes, len(its_parts)))


def _has_references(probing: Probing) -> bool:
    """Whether similarity takes the probe's place."""
    return bool((probing.activations.units["role"] == "reference").any())


def _parts_of(probing: Probing) -> list[_Part]:
    activations, key, controls = probing.activations, probing.key, probing.controls
    is_placebo, last = key.control == "placebo", activations.layers - 1
    train, validation, test = (
        activations.where(activations.units["split"] == split).light("item", "role", "phrase")
        for split in ("train", "validation", "test")
    )
    positives = int(_labels(train).sum())
    if min(positives, len(train) - positives) < MIN_POSITIVES or not validation or not test:
        if is_placebo:
            return []
        reasons = Counter(drop.reason for drop in activations.dropped)
        cause = max(reasons, key=reasons.__getitem__, default="too few items")
        raise InputError(
            f"{key.model} leaves too few words to probe ({cause}). Use another model or more data."
        )
    in_full = controls if key.is_main else ()
    part = _Part(train, validation, test, in_full, probing.seed, probing.projection_width, last)
    return [
        *(replace(part, layer=layer) for layer in range(last if is_placebo else 0, last + 1)),
        *(replace(part, replicates=control) for control in REPLICATES if control in controls),
    ]


def _labels(activations: Activations) -> NDArray[np.bool_]:
    return (activations.units["role"] != "negative").to_numpy(bool)


def _fit(part: _Part) -> _Outcome:
    training = Examples(part.train.layer(part.layer), _labels(part.train))
    if part.replicates:
        return _replicate(part, training, part.replicates)
    validation = Examples(part.validation.layer(part.layer), _labels(part.validation))
    settings = part.controls, part.seed, part.projection_width, part.layer == part.test.layers - 1
    trained = list(train_probes(training, validation, *settings))
    return trained, apply_probes([fit.probe for fit in trained], part.test, part.layer)


def _replicate(
    part: _Part, training: Examples, control: str
) -> pd.DataFrame | UnusableError | None:
    try:
        probes = replicate_probe(training, control, part.seed, part.projection_width)
    except UnusableError as error:
        return error
    if not probes:
        return None
    logits = pd.DataFrame(apply_probes(probes, part.test, part.layer).T)
    means = phrase_means(logits, part.test.units["phrase"]).rename_axis("phrase")
    rows = means.melt(var_name="seed", value_name="logit", ignore_index=False)
    return rows.reset_index().astype({"seed": int}).assign(control=control, layer=part.layer)


def _gather(key: Key, parts: Sequence[_Part], outcomes: Iterable[_Outcome]) -> Scored:
    if not parts:
        return Scored([], pd.DataFrame(columns=["control", "seed", "layer", "item", "logit"]))
    ids, positives = pd.Categorical(parts[0].test.units["item"]), int(_labels(parts[0].train).sum())
    records, tables, layers = [], [], []
    for part, outcome in zip(parts, outcomes, strict=True):
        if isinstance(outcome, UnusableError):
            log.warning("The verdict lacks the %s replicates: %s.", part.replicates, outcome)
        elif isinstance(outcome, pd.DataFrame):
            tables.append(outcome)
        elif outcome:
            trained, logits = outcome
            layers.append(trained[0].probe)
            for fit, values in zip(trained, logits, strict=True):
                control, seed = (fit.control, fit.seed) if fit.control else (key.control, key.seed)
                names = {"control": control, "seed": seed, "layer": part.layer}
                quality = {"accuracy": fit.accuracy, "positives": positives}
                records.append({**names, **quality, "converged": fit.probe.converged})
                tables.append(pd.DataFrame({**names, "item": ids, "logit": values}))
    whole = pd.concat(tables, ignore_index=True).astype({"control": "category", "item": "category"})
    return Scored(records, whole, layers)
