"""Reading each data set's words with a network, and scoring the vectors against its responses."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from corpora.errors import InputError, UnusableError
from corpora.io.files import digest, digest_bytes
from corpora.ledger import Ledger
from corpora.passages import Target, View
from corpora.records import Drop, Segment
from corpora.responses.dataset import Dataset, Floats
from speechprobe.analyses.encoding.scoring import Scores, score_measure
from speechprobe.backend.keys import NONE
from speechprobe.backend.store import RecordStore
from speechprobe.study.extracting import extract, request_for
from speechprobe.study.folder import Folder
from speechprobe.study.machine.workers import Workers
from speechprobe.study.networks import Network, twins_of
from speechprobe.study.progress import tracked
from speechprobe.study.settings import Settings
from speechprobe.study.subjects import Subject


@dataclass(frozen=True)
class Predictor:
    """A model, or one of its untrained twins."""

    subject: Subject
    network: Network
    control: str
    seed: int

    @property
    def label(self) -> str:
        twin = "" if self.control == NONE else f" untrained twin {self.seed}"
        return Path(self.subject.name).name + twin


def predictors_of(subject: Subject, settings: Settings, folder: Folder) -> list[Predictor]:
    network = Network.of(subject.files, settings)
    network = replace(network, recipe=replace(network.recipe, last_layer_only=True))
    has_twins = "untrained" in settings.control or "none" not in settings.control
    twins = twins_of(subject, network, settings, folder) if has_twins else {}
    return [
        Predictor(subject, network, NONE, settings.seed),
        *(Predictor(subject, twin, "untrained", seed) for seed, twin in twins.items()),
    ]


@dataclass
class Scoreboard:
    """The rows of scores.csv so far, with an account of all that was left out."""

    store: Path
    settings: Settings
    rows: list[dict[str, Any]] = field(default_factory=list)
    ledgers: list[Ledger] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, predictor: Predictor, dataset: Dataset, workers: Workers) -> None:
        vectors, ledger = _read_vectors(self.store, predictor, dataset, workers)
        is_trained = predictor.control == NONE
        if is_trained:
            self.ledgers.append(ledger)
        wanted = self.settings.measure or dataset.measures
        measures = [name for name in dataset.measures if name in wanted]
        for measure in tracked(measures, f"Fitting {predictor.label}", len(measures)):
            try:
                scores = self._score(dataset, measure, vectors)
            except UnusableError as error:
                self.notes.append(f"{dataset.name} was not fitted: {error}.")
                continue
            self._add_rows(predictor, dataset, measure, scores)
            if scores.note and is_trained:
                self.notes.append(f"{predictor.label} on {dataset.name}, {measure}: {scores.note}.")

    def _score(self, dataset: Dataset, measure: str, vectors: Floats) -> Scores:
        folds, seed = self.settings.folds, self.settings.seed
        arrays = [
            *(vectors, dataset.baseline, dataset.row_texts),
            *([] if dataset.mixing is None else [dataset.mixing.data]),
            *(array for block in dataset.measures[measure] for array in vars(block).values()),
        ]
        key = digest(
            [stimulus.id for stimulus in dataset.stimuli],
            [digest_bytes(array.tobytes()) for array in arrays],
        )
        store = RecordStore(self.store, "scores", folds, seed)
        record = store.remember(
            key, lambda: asdict(score_measure(dataset, measure, vectors, folds, seed))
        )
        return Scores(**record)

    def _add_rows(
        self, predictor: Predictor, dataset: Dataset, measure: str, scores: Scores
    ) -> None:
        size = predictor.network.size(self.store)
        self.rows += [
            {
                "model": predictor.subject.name,
                "revision": predictor.subject.revision,
                "parameters": size.parameters,
                "control": predictor.control,
                "seed": predictor.seed,
                "dataset": dataset.name,
                "measure": measure,
                "estimator": estimator,
                "layer": size.layers - 1,
                "r_baseline": scores.r["baseline"][0],
                "responses": scores.responses,
                "regions": scores.regions,
                "samples": scores.r[estimator],
            }
            for estimator in ("ols", "ridge")
            if estimator in scores.r
        ]


def _read_vectors(
    root: Path, predictor: Predictor, dataset: Dataset, workers: Workers
) -> tuple[Floats, Ledger]:
    """A row for each unit, of NaN where the model has no token of the word's own."""
    label = predictor.label
    requests = [
        request_for(
            Segment(s.id, s.id, s.text), [Target(f"{s.id}:{a}-{b}", a, b) for a, b in s.spans]
        )
        for s in dataset.stimuli
    ]
    [store] = extract(root, predictor.network, [View("text")], requests, workers, label).values()
    ids = {key: target.id for request in requests for key, target in request.targets.items()}
    _, reasons = store.survey(ids)
    ledger = Ledger(f"extract: {label}, {dataset.name}", "words", len(ids) - len(reasons))
    for key, reason in reasons.items():
        ledger.drop(Drop(ids[key], reason))
    if not ledger.kept:
        raise InputError(f"{label} can read none of the words ({ledger.summary()}).")
    read = store.layer([key for key in ids if key not in reasons], 0)
    vectors = np.full((len(ids), read.shape[1]), np.nan)
    vectors[[key not in reasons for key in ids]] = read
    return vectors, ledger
