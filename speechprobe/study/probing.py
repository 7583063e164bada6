"""Training the probes on each model's vectors, and scoring the test items."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from corpora.errors import InputError
from corpora.io.files import digest
from corpora.items import Item
from corpora.passages import View
from speechprobe.backend.keys import ACOUSTIC_MODEL, NONE, Key
from speechprobe.backend.probe import Examples, train_probes
from speechprobe.backend.store import VectorStore
from speechprobe.study.aligning import Study
from speechprobe.study.machine.workers import Workers
from speechprobe.study.passes import Pass, extract_pass, plan_passes
from speechprobe.study.progress import tracked
from speechprobe.study.results import Result, items_digest, items_of, stored_results
from speechprobe.study.run import Run
from speechprobe.study.selecting import MIN_POSITIVES
from speechprobe.study.settings import Settings

log = logging.getLogger(__name__)


def probe_models(run: Run, study: Study, workers: Workers) -> None:
    root, settings = run.folder.store, run.settings
    done = stored_results(root)
    experiments = [
        e
        for e in run.experiments
        if any(item.role == e and item.split == "train" for item in study.items)
    ]
    if experiments != run.experiments:
        log.warning(
            "No word has '%s' inside it, so the subword experiment is left out.", settings.target
        )
    digests = {experiment: items_digest(study, experiment) for experiment in experiments}
    for own in plan_passes(run):
        described = [
            _describe(run, own, view, e, digests[e]) for view in own.views for e in experiments
        ]
        due = [
            result
            for result in described
            if result.slot not in done or done[result.slot].inputs != result.inputs
        ]
        if not due:
            continue
        stores, keys = extract_pass(run, study, own, workers)
        for result in tracked(due, f"Probing {own.label}", len(due)):
            key = result.key
            controls = own.probe_controls if key.variant == NONE else frozenset()
            items = items_of(study, key.experiment)
            vectors = stores[View(key.component, key.variant)]
            probes, logits, dropped = _probe(vectors, keys, items, key, controls, settings)
            facts = result.facts | {"parameters": own.network.size(root).parameters}
            replace(result, probes=probes, dropped=dropped, facts=facts).save(root, logits)
    _retire_spare_twins(run, done)


def _describe(run: Run, own: Pass, view: View, experiment: str, items: str) -> Result:
    subject, settings = own.subject, run.settings
    name, revision = (subject.name, subject.revision) if subject else (ACOUSTIC_MODEL, NONE)
    key = Key(name, revision, view.component, experiment, own.control, own.seed, view.variant)
    twin = own.seed - settings.seed
    slot = digest(name, subject and subject.requested_revision, view, experiment, own.control, twin)
    recipe = own.network.recipe
    facts = {
        "study_seed": settings.seed,
        "dtype": recipe.dtype,
        "window": recipe.window,
        "decoder_input": recipe.decoder_input,
        "tokens_seen": subject and subject.tokens_seen,
        "training_counts": subject and subject.training_counts,
        "untrained_revision": settings.untrained_revision if own.control == "untrained" else None,
        "permuted": "permuted" in own.probe_controls and view.variant == NONE,
        "projection_width": settings.projection_width,
        "variant_order": own.views.index(view) if view.variant != NONE else -1,
    }
    controls = (
        sorted(own.probe_controls & {"shuffled", "resampled", "dimensions"})
        if view.variant == NONE
        else []
    )
    inputs = digest(key, own.network.identity, own.basis, items, controls, facts)
    return Result(key, slot, own.basis, items, inputs, [], {}, facts)


def _retire_spare_twins(run: Run, done: dict[str, Result]) -> None:
    """Twins from an earlier, larger `--twins` must not be averaged with those asked for now."""
    twins = [own for own in plan_passes(run) if own.control == "untrained" and own.subject]
    for result in done.values():
        seeds = {
            own.seed
            for own in twins
            if own.basis == result.basis and View(result.key.component) in own.views
        }
        is_current = result.facts["study_seed"] == run.settings.seed
        if (
            result.key.control == "untrained"
            and seeds
            and is_current
            and result.key.seed not in seeds
        ):
            result.path(run.folder.store).unlink(missing_ok=True)


def _probe(
    vectors: VectorStore,
    keys: dict[str, str],
    items: list[Item],
    key: Key,
    controls: frozenset[str],
    settings: Settings,
) -> tuple[list[dict[str, object]], pd.DataFrame, dict[str, str]]:
    layers, reasons = vectors.survey(keys[item.id] for item in items)
    dropped = {item.id: reasons[keys[item.id]] for item in items if keys[item.id] in reasons}
    usable = [item for item in items if item.id not in dropped]
    train, validation, test = (
        [i for i in usable if i.split == split] for split in ("train", "validation", "test")
    )
    positives = sum(item.role != "negative" for item in train)
    if min(positives, len(train) - positives) < MIN_POSITIVES or not validation or not test:
        cause = max(
            set(dropped.values()), key=list(dropped.values()).count, default="too few items"
        )
        raise InputError(
            f"{key.model} leaves too few words to probe ({cause}). Use another model or more data."
        )

    def examples(split: list[Item], layer: int) -> Examples:
        labels = np.array([item.role != "negative" for item in split])
        return Examples(vectors.layer([keys[item.id] for item in split], layer), labels)

    row_of = {keys[item.id]: row for row, item in enumerate(test)}
    ids = pd.Categorical([item.id for item in test])
    records, tables = [], []
    for layer in range(layers):
        fitting = examples(train, layer), examples(validation, layer)
        with threadpool_limits(1):  # faster at this size, and the same on every machine
            trained = list(
                train_probes(
                    *fitting,
                    controls,
                    settings.seed,
                    settings.projection_width,
                    layer == layers - 1,
                )
            )
        logits = np.empty((len(trained), len(test)))
        for found, batch in vectors.stream(row_of, layer):
            logits[:, [row_of[k] for k in found]] = [own.probe.logits(batch) for own in trained]
        for own, values in zip(trained, logits, strict=True):
            control, seed = (
                (key.control, key.seed) if own.control == NONE else (own.control, own.seed)
            )
            labels = {"control": control, "seed": seed, "layer": layer}
            records.append(
                {
                    **labels,
                    "accuracy": own.accuracy,
                    "positives": positives,
                    "converged": own.probe.converged,
                }
            )
            tables.append(pd.DataFrame({**labels, "item": ids, "logit": values}))
    return records, pd.concat(tables, ignore_index=True), dropped
