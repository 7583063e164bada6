"""How well each layer gives a label of the units, scored on groups that the probe has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import is_classifier

from corpora.errors import InputError
from corpora.io.files import digest
from corpora.parallel import map_on_threads
from speechprobe.analyses.layers import scores
from speechprobe.analyses.layers.description import code_lengths
from speechprobe.analyses.layers.nested import estimator_predictions, held_out_predictions
from speechprobe.analyses.layers.peaks import find_peak
from speechprobe.analyses.layers.projection import project
from speechprobe.analyses.layers.readings import (
    ACOUSTIC,
    control_of,
    key_of,
    layers_of,
    vectors_at,
)
from speechprobe.analyses.layers.scores import Score
from speechprobe.analyses.layers.solvers import Classes
from speechprobe.analyses.layers.tasks import Task
from speechprobe.engine.activations import Activations
from speechprobe.engine.progress import progress_bar
from speechprobe.engine.store import RecordStore, Store
from speechprobe.keys import NONE

VERSION = 1  # raise it when the same task and vectors would give other predictions

_BOUNDS = {"accuracy": (0, 1), "selectivity": (-1, 1), "r2": (-np.inf, 1)}

Guesses = dict[str, list[Any]]  # for each unit: "label", and perhaps "control" and "bits"


class Probed(NamedTuple):
    """Tidy tables: each layer's scores, and for each model and label those of its best layer."""

    layers: pd.DataFrame
    peaks: pd.DataFrame
    confusions: pd.DataFrame
    maps: pd.DataFrame


@dataclass(frozen=True, eq=False)
class _Job:
    task: Task
    read: Activations  # at the task's units
    layer: int
    is_described: bool

    @property
    def key(self) -> str:
        vectors = self.read.store.folder.name, self.read.keys, self.layer
        return digest(self.task.identity, vectors, self.is_described)


def probe(
    readings: Sequence[Activations],
    tasks: Sequence[Task],
    *,
    estimator: Any = None,
    description_length: bool = False,
    seed: int = 0,
    store: Store | None = None,
) -> Probed:
    """Score every task at every layer of the readings, each of which must have the tasks' units.

    The probe is linear, unless it is a scikit-learn `estimator`. The linear one's predictions are
    kept in `store`.
    """
    if estimator is not None:
        _check_estimator(estimator, tasks, description_length)
    jobs = [
        _Job(task, chosen, layer, description_length)
        for task in tasks
        for chosen in (read.of(task.items.to_frame(name="item")) for read in readings)
        for layer in layers_of(chosen)
    ]
    guesses = _guess_all(jobs, estimator, store if estimator is None else None)
    found = [_tables(t, {j: g for j, g in guesses.items() if j.task is t}, seed) for t in tasks]
    return Probed(*(pd.concat(parts, ignore_index=True) for parts in zip(*found, strict=True)))


def _check_estimator(estimator: Any, tasks: Sequence[Task], description_length: bool) -> None:
    if description_length:
        raise InputError("Description length is of the linear probe. Leave out `estimator`.")
    for task in tasks:
        if is_classifier(estimator) != bool(task.classes):
            needed = "classifier" if task.classes else "regressor"
            raise InputError(f"'{task.label.name}' needs a {needed} as its estimator.")


def _guess_all(jobs: list[_Job], estimator: Any, store: Store | None) -> dict[_Job, Guesses]:
    stored = RecordStore(store, "layer-probes", VERSION) if store else None
    guesses = {job: stored.read([job.key])[job.key] for job in jobs if stored and job.key in stored}
    if missing := [job for job in jobs if job not in guesses]:
        with progress_bar("Probing", len(missing)) as advance:
            made = map_on_threads(partial(_guess, estimator=estimator), missing)
            for job, guesses[job] in zip(missing, made, strict=True):
                if stored:
                    stored.write({job.key: guesses[job]})
                advance(1)
    return {job: guesses[job] for job in jobs}


def _guess(job: _Job, estimator: Any) -> Guesses:
    task, features = job.task, vectors_at(job.read, job.layer)
    outcomes = [task.outcome, *filter(None, [task.control])]
    if estimator is None:
        predicted = held_out_predictions(features, outcomes, task.folds)
    else:
        predicted = [estimator_predictions(estimator, features, o, task.folds) for o in outcomes]
    guesses = dict(zip(("label", "control"), predicted, strict=False))
    if job.is_described and isinstance(task.outcome, Classes):
        guesses["bits"] = code_lengths(features, task.outcome, task.groups)
    return {name: values.tolist() for name, values in guesses.items()}


def _tables(task: Task, guesses: dict[_Job, Guesses], seed: int) -> Probed:
    measured = {job: _measure(task, guessed) for job, guessed in guesses.items()}
    facts = {
        "units": len(task.items),
        "classes": len(task.classes),
        "held_out": task.held_out,
        "groups": task.groups.max() + 1,
        "stand_in": task.label.stand_in,
    }

    def named(job: _Job) -> dict[str, Any]:
        return key_of(job.read, seed)._asdict() | {"layer": job.layer, "label": task.label.name}

    def bounded(metric: str, low: float, high: float) -> dict[str, float]:
        least, most = _BOUNDS.get(metric, (0, np.inf))
        return {"low": max(low, least), "high": min(high, most)}

    layers = [
        named(job)
        | {"metric": metric, "value": score.value, **bounded(metric, *score.interval())}
        | {"baseline": baseline, **facts}
        for job, by_metric in measured.items()
        for metric, (score, baseline) in by_metric.items()
    ]
    main = {job: by_metric[task.metric][0] for job, by_metric in measured.items()}
    acoustic = next((s for job, s in main.items() if control_of(job.read) == ACOUSTIC), None)
    peaks, confusions, maps = [], [], []
    for read in dict.fromkeys(job.read for job in main if control_of(job.read) == NONE):
        jobs = {job.layer: job for job in main if job.read is read}
        profile = {layer: main[job] for layer, job in jobs.items()}
        peak = find_peak(profile, scores.baseline(task.outcome, task.groups), acoustic)
        best = jobs[peak.layer]
        peaks.append(
            named(best)
            | {"metric": task.metric, **peak._asdict(), **bounded(task.metric, peak.low, peak.high)}
            | {"tied": str(peak.tied)}
        )
        confusions += [named(best) | row for row in _confusions(task, guesses[best]["label"])]
        maps += [named(best) | row for row in _map(best)]
    return Probed(*map(pd.DataFrame, (layers, peaks, confusions, maps)))


def _measure(task: Task, guesses: Guesses) -> dict[str, tuple[Score, float]]:
    """By metric, the score and what it would be with no vectors."""
    outcome, groups = task.outcome, task.groups
    score = scores.score(outcome, np.array(guesses["label"]), groups)
    found = {task.metric: (score, scores.baseline(outcome, groups).value)}
    if task.control:
        control = scores.score(task.control, np.array(guesses["control"]), groups)
        found["selectivity"] = score - control, 0
    if "bits" in guesses:
        bits, classes = np.array(guesses["bits"]), len(task.classes)
        entropy = stats.entropy(np.bincount(outcome.values), base=2)
        found["description_length"] = scores.description_length(bits, groups), len(bits) * entropy
        found["compression"] = scores.compression(bits, classes, groups), np.log2(classes) / entropy
    return found


def _confusions(task: Task, predicted: list[int]) -> list[dict[str, Any]]:
    if not task.classes:
        return []
    pairs, counts = np.unique([task.outcome.values, predicted], axis=1, return_counts=True)
    return [
        {"actual": task.classes[actual], "predicted": task.classes[guess], "count": count}
        for (actual, guess), count in zip(pairs.T, counts, strict=True)
    ]


def _map(job: _Job) -> list[dict[str, Any]]:
    task = job.task
    rows, places = project(vectors_at(job.read, job.layer), task)
    return [
        {"item": item, "x": x, "y": y}
        | ({"class": task.classes[value]} if task.classes else {"value": value})
        for item, value, (x, y) in zip(
            task.items[rows], task.outcome.values[rows], places, strict=True
        )
    ]
