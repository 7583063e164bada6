"""Reading a data set's words with a model and its twins, and scoring them against its responses."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from corpora.errors import InputError, UnusableError
from corpora.io.files import digest, digest_bytes
from corpora.ledger import Ledger
from corpora.records import Segment
from corpora.responses.dataset import Dataset, Floats
from corpora.units.table import Unit
from speechprobe.analyses.encoding.intervals import Estimate
from speechprobe.analyses.encoding.scaling import contributions, gains, with_intervals
from speechprobe.analyses.encoding.scoring import Scores, score_measure
from speechprobe.engine.activations import Activations
from speechprobe.engine.extracting import extract
from speechprobe.engine.progress import tracked
from speechprobe.engine.store import RecordStore, Store
from speechprobe.engine.workers import Workers
from speechprobe.models.catalogue import ModelSpec
from speechprobe.models.protocol import View
from speechprobe.recipes.prediction.settings import PredictionSettings
from speechprobe.runs.keys import NONE

SCORING_VERSION = 2  # raise it when the same vectors and responses would give other scores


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
    ledgers, notes = [], []
    readers = [(NONE, settings.seed, model), *(("untrained", *twin) for twin in twins.items())]
    for control, seed, reader in readers:
        for dataset, strong in datasets:
            activations, vectors, ledger = read_vectors(reader, dataset, store, workers)
            measures = [name for name in dataset.measures if name in (settings.measure or [name])]
            ledgers += [ledger] * (control == NONE)
            for measure in tracked(measures, f"Fitting {reader.label}", len(measures)):
                try:
                    scores = _score(dataset, measure, vectors, settings, store)
                except UnusableError as error:
                    notes.append(f"{dataset.name} was not fitted: {error}.")
                    continue
                labels = {
                    "model": model.name,
                    "revision": model.revision,
                    "parameters": activations.size.parameters,
                    "control": control,
                    "seed": seed,
                    "dataset": dataset.name,
                    "measure": measure,
                }
                layer = activations.size.layers - 1
                rows += _rows(labels, layer, scores)
                if control == NONE:
                    strong_scores = _score(strong, measure, vectors, settings, store)
                    strong_rows += _rows(labels, layer, strong_scores)
                if scores.note and control == NONE:
                    notes.append(
                        f"{Path(model.name).name} on {dataset.name}, {measure}: {scores.note}."
                    )
    if not rows:
        raise InputError(notes[-1])
    table = pd.DataFrame(rows).drop(columns="baseline")
    beyond_baseline = gains(pd.DataFrame(strong_rows))
    return ModelScores(with_intervals(table), contributions(table), beyond_baseline, ledgers, notes)


def read_vectors(
    model: ModelSpec, dataset: Dataset, store: Store, workers: Workers
) -> tuple[Activations, Floats, Ledger]:
    """The last layer has a row for each unit, of NaN where the model has no token of its own."""
    units = [
        Unit(segment, *span)
        for stimulus in dataset.stimuli
        for segment in [Segment(stimulus.id, stimulus.id, stimulus.text)]
        for span in stimulus.spans
    ]
    # A whole story is one segment, and a full table of units would hold it once for each word.
    rows = [(unit.id, unit.segment, unit.char_start, unit.char_end) for unit in units]
    table = pd.DataFrame(rows, columns=["item", "source", "char_start", "char_end"])
    [read] = extract(model, [View("text")], table, store, workers).values()
    ledger = Ledger(f"extract: {model.label}, {dataset.name}", "words", len(read))
    for drop in read.dropped:
        ledger.drop(drop)
    if not read:
        raise InputError(f"{model.label} can read none of the words ({ledger.summary()}).")
    last = read.layer(-1)
    vectors = np.full((len(table), last.shape[1]), np.nan)
    vectors[table["item"].isin(read.units["item"])] = last
    return read, vectors, ledger


def dataset_digest(dataset: Dataset) -> str:
    arrays = [
        *(dataset.baseline, dataset.row_texts),
        *([] if dataset.mixing is None else [dataset.mixing.data]),
        *(a for blocks in dataset.measures.values() for b in blocks for a in vars(b).values()),
    ]
    contents = [digest_bytes(array.tobytes()) for array in arrays]
    return digest(dataset.name, [*map(vars, dataset.stimuli)], list(dataset.measures), contents)


def _score(
    dataset: Dataset, measure: str, vectors: Floats, settings: PredictionSettings, store: Store
) -> Scores:
    folds, seed = settings.folds, settings.seed
    record = RecordStore(store, "scores", SCORING_VERSION, folds, seed).remember(
        digest(dataset_digest(dataset), measure, digest_bytes(vectors.tobytes())),
        lambda: asdict(score_measure(dataset, measure, vectors, folds, seed)),
    )
    estimates = {name: Estimate(**fields) for name, fields in record["estimates"].items()}
    return Scores(**record | {"estimates": estimates})


def _rows(labels: dict[str, Any], layer: int, scores: Scores) -> Iterator[dict[str, Any]]:
    for estimator in ("ols", "ridge"):
        if estimator in scores.estimates:
            yield labels | {
                "estimator": estimator,
                "layer": layer,
                "r_baseline": scores.estimates["baseline"].r,
                "responses": scores.responses,
                "regions": scores.regions,
                "estimate": scores.estimates[estimator],
                "baseline": scores.estimates["baseline"],
            }
