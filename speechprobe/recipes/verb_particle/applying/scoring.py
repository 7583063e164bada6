"""Reading the user's units with each probe's model, and scoring them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from corpora.errors import InputError
from corpora.ledger import Ledger
from corpora.records import Drop
from corpora.units.items import Items
from corpora.units.overlap import unit_marks
from corpora.units.table import TIMING_COLUMNS, Selection
from speechprobe.analyses.probes import Probe, apply_probes
from speechprobe.engine.activations import Activations
from speechprobe.engine.extracting import extract
from speechprobe.engine.running.workers import Workers
from speechprobe.engine.store import Store
from speechprobe.engine.units import Timing
from speechprobe.models.catalogue import Catalogue, ModelSpec
from speechprobe.models.protocol import View
from speechprobe.models.sources import Source
from speechprobe.recipes.verb_particle.applying.saved import SavedProbe, SavedProbes
from speechprobe.recipes.verb_particle.items.subwords import read_inside
from speechprobe.runs.scored import with_rows
from speechprobe.settings.groups import ModelChoice


def models_of(
    saved: SavedProbes, known: Iterable[Source], catalogue: Catalogue, trust_remote_code: bool
) -> dict[tuple[str, str], ModelSpec]:
    """By name and revision, the very weights that the probes were trained on.

    A local model is looked for among the `known`, by its content.
    """
    places, models = {source.commit: source.local_path for source in known}, {}
    for probe in {probe.key.checkpoint: probe for probe in saved.probes}.values():
        place, found = places.get(probe.commit), []
        if place or not probe.is_local:
            has_revisions = not place and not Source(probe.model, probe.commit).is_from_openai
            choice = ModelChoice(name=place or probe.model)
            found = catalogue.find(choice, [probe.commit] * has_revisions, trust_remote_code)
        if [model.source and model.source.commit for model in found] != [probe.commit]:
            raise InputError(
                f"The model {probe.model}, as the probes were trained on it, is not at hand. Give"
                " its folder with --model."
            )
        models[probe.key.checkpoint] = replace(found[0], named_revision=None)
    return models


def score_units(
    saved: SavedProbes,
    models: Mapping[tuple[str, str], ModelSpec],
    selection: Selection,
    timing: Timing | None,
    store: Store,
    workers: Workers,
) -> tuple[pd.DataFrame, list[Ledger]]:
    """What scored.csv holds, and each step's account. `models` are from `models_of`."""
    passes = defaultdict(list)
    for probe in saved.probes:
        model = replace(models[probe.key.checkpoint], options=probe.options)
        passes[model, probe.experiment].append(probe)
    marks = pd.Series(unit_marks(selection.units, bool(timing)), selection.units["item"])
    tables, ledgers = [], [selection.ledger, *([timing.ledger] if timing else [])]
    unread = selection.unread if isinstance(selection, Items) else []
    for (model, experiment), probes in passes.items():
        units, lost = selection.units, unread
        if timing and model.family.hears:
            units, lost = timing.units, [*lost, *timing.drops]
        unsaid: list[Drop] = []
        if experiment == "subword":
            units, unsaid = read_inside(units, saved.target, model.family.hears)
        found = extract(model, [View(p.component) for p in probes], units, store, workers)
        training = set(saved.training[experiment])
        in_training = ~marks.map(training.isdisjoint).astype(bool)
        for probe, read in zip(probes, found.values(), strict=True):
            table = pd.concat([*_logits(probe, read), _reasons([*lost, *unsaid, *read.dropped])])
            table["in_training"] = in_training.reindex(table.index, fill_value=False)
            tables.append(probe.key.label(table.reset_index(names="item")))
            step = f"extract: {model.label}, {probe.component}, {experiment}"
            ledgers.append(Ledger.of(step, "items", len(read), [*unsaid, *read.dropped]))
    scores = pd.concat(tables).reindex(columns=[*tables[0].columns.union(["layer", "logit"])])
    scores = scores.astype({"layer": "Int64", "dropped": "str"}).set_index("item")
    if timing:
        scores = scores.join(timing.units.set_index("item")[TIMING_COLUMNS])
    return with_rows(_rows(selection), scores), ledgers


def describe_scores(table: pd.DataFrame) -> str:
    """For each probe, how many rows it scored, and why not the others."""
    lines = []
    for (model, component, experiment), rows in table.groupby(
        ["model", "component", "experiment"], sort=False
    ):
        rows = rows[(rows["revision"] == rows["revision"].iloc[0]) & (rows["layer"].fillna(0) == 0)]
        is_scored = rows["logit"].notna()
        line = f"{model}, {component}, {experiment}: scored {is_scored.sum():,} of {len(rows):,}."
        if seen := rows["in_training"][is_scored].sum():
            line += f" {seen:,} share a sentence with the probe's training set; see in_training."
        lines += [line, *(f"  {n:,}: {why}" for why, n in rows["dropped"].value_counts().items())]
    return "\n".join(lines)


def _logits(probe: SavedProbe, read: Activations) -> Iterator[pd.DataFrame]:
    if not read:
        return
    shape = read.layers, read.where(np.arange(len(read)) == 0).layer(0).shape[1]
    if shape != np.shape(probe.weights):
        raise InputError(
            f"The probes do not fit the {probe.component} of {Path(probe.model).name}, which has"
            f" {shape[0]} layers of width {shape[1]}. Get the file again."
        )
    for layer, (weights, bias) in enumerate(zip(probe.weights, probe.biases, strict=True)):
        [logits] = apply_probes([Probe(np.array(weights), bias, True)], read, layer)
        yield pd.DataFrame({"layer": layer, "logit": logits}, read.units["item"])


def _reasons(drops: Sequence[Drop]) -> pd.DataFrame:
    return pd.DataFrame({"dropped": [d.reason for d in drops]}, [d.id for d in drops], dtype="str")


def _rows(selection: Selection) -> pd.DataFrame:
    if isinstance(selection, Items):
        return selection.rows
    return selection.units.drop(columns="source").set_index("item", drop=False)
