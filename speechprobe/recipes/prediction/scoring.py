"""Reading a data set's words with a model and its twins, and scoring them against its responses."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from corpora.errors import InputError, UnusableError
from corpora.io.files import digest, digest_bytes
from corpora.ledger import Ledger
from corpora.responses.dataset import Dataset, Floats
from speechprobe.analyses.encoding.intervals import Estimate
from speechprobe.analyses.encoding.scaling import contributions, gains, with_intervals
from speechprobe.analyses.encoding.scoring import Scores, score_measure
from speechprobe.engine.extracting import vector_keys
from speechprobe.engine.progress import tracked
from speechprobe.engine.running.workers import Workers
from speechprobe.engine.store import RecordStore, Store
from speechprobe.keys import NONE
from speechprobe.models.catalogue import ModelSpec
from speechprobe.recipes.prediction.reading import read_dataset, window_notes
from speechprobe.recipes.prediction.settings import PredictionSettings

SCORING_VERSION = 3  # raise it when the same vectors and responses would give other scores


@dataclass(frozen=True)
class ModelScores:
    """One model's rows of each table, with all that was left out."""

    scores: pd.DataFrame
    contributions: pd.DataFrame
    gains: pd.DataFrame | None  # format 1 had none, and its intervals held the fits fixed
    ledgers: list[Ledger]
    notes: list[str]


def score_model(
    model: ModelSpec,
    twins: Mapping[int, ModelSpec],
    datasets: list[tuple[Dataset, Dataset]],
    settings: PredictionSettings,
    store: Store,
    workers: Workers,
) -> ModelScores:
    """Each of `datasets` comes as it was read, and with the strong baseline."""
    rows: list[dict[str, Any]] = []
    strong_rows: list[dict[str, Any]] = []
    ledgers: list[Ledger] = []
    notes: list[str] = []
    readers = [(NONE, settings.seed, model), *(("untrained", *twin) for twin in twins.items())]
    for (control, seed, reader), (dataset, strong) in product(readers, datasets):
        measures = [name for name in dataset.measures if name in (settings.measure or [name])]
        reading = read_dataset(reader, dataset, store, workers)
        ledgers += reading.ledgers * (control == NONE)
        notes += window_notes(reading, reader.label) if control == NONE else []
        layers = tracked(reading.layers(), f"Fitting {reader.label}", reading.count)
        for (read, layer, vectors), measure in ((one, m) for one in layers for m in measures):
            score = partial(_score, measure, vectors, reading.acoustic, settings, store)
            try:
                scores, baselines = score(dataset)
            except UnusableError as error:
                notes.append(f"{dataset.name} was not fitted: {error}.")
                continue
            labels = {
                "model": model.name,
                "revision": model.revision,
                "parameters": read.size.parameters,
                "component": read.component,
                "control": control,
                "seed": seed,
                "dataset": dataset.name,
                "measure": measure,
            }
            rows += _rows(labels, layer, scores, baselines)
            if control == NONE:
                strong_rows += _rows(labels, layer, *score(strong))
            if scores.note and control == NONE:
                notes.append(
                    f"{Path(model.name).name} on {dataset.name}, {measure}: {scores.note}."
                )
    if not rows:
        raise InputError(notes[-1])
    table = pd.DataFrame(rows).drop(columns="baseline")
    tables = with_intervals(table), contributions(table), gains(pd.DataFrame(strong_rows))
    return ModelScores(*tables, ledgers, list(dict.fromkeys(notes)))


def dataset_digest(dataset: Dataset) -> str:
    arrays = [
        *(dataset.baseline, dataset.row_texts),
        *([] if dataset.mixing is None else [dataset.mixing.data]),
        *(a for blocks in dataset.measures.values() for b in blocks for a in vars(b).values()),
    ]
    contents = [digest_bytes(array.tobytes()) for array in arrays]
    if dataset.units is not None:
        contents += vector_keys(dataset.units, dataset.is_spoken)
    return digest(dataset.name, [*map(vars, dataset.stimuli)], list(dataset.measures), contents)


def _score(
    measure: str,
    vectors: Floats,
    acoustic: Floats | None,
    settings: PredictionSettings,
    store: Store,
    dataset: Dataset,
) -> tuple[Scores, dict[str, Estimate]]:
    """The scores, and by estimator the baseline's alone.

    A spectrum has too many numbers to go unpenalised, so it is fitted as the vectors are.
    """
    if acoustic is None:
        scores = _fit(dataset, measure, vectors, settings, store)
        return scores, dict.fromkeys(scores.estimates, scores.estimates["baseline"])
    acoustic = np.where(np.isnan(vectors[:, :1]), np.nan, acoustic)
    scores = _fit(dataset, measure, np.hstack([acoustic, vectors]), settings, store)
    return scores, _fit(dataset, measure, acoustic, settings, store).estimates


def _fit(
    dataset: Dataset, measure: str, vectors: Floats, settings: PredictionSettings, store: Store
) -> Scores:
    folds, seed = settings.folds, settings.seed
    record = RecordStore(store, "scores", SCORING_VERSION, folds, seed).remember(
        digest(dataset_digest(dataset), measure, digest_bytes(vectors.tobytes())),
        lambda: asdict(score_measure(dataset, measure, vectors, folds, seed)),
    )
    estimates = {name: Estimate(**fields) for name, fields in record["estimates"].items()}
    return Scores(**record | {"estimates": estimates})


def _rows(
    labels: dict[str, Any], layer: int, scores: Scores, baselines: Mapping[str, Estimate]
) -> Iterator[dict[str, Any]]:
    for estimator in ("ols", "ridge"):
        if estimator in scores.estimates:
            yield labels | {
                "estimator": estimator,
                "layer": layer,
                "r_baseline": baselines[estimator].r,
                "responses": scores.responses,
                "regions": scores.regions,
                "estimate": scores.estimates[estimator],
                "baseline": baselines[estimator],
            }
