"""`predict`: human responses from each model's last layer, beside its untrained twins."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from corpora.errors import InputError, UnusableError
from corpora.files import digest, digest_bytes
from corpora.ledger import Ledger
from corpora.passages import Target, View
from corpora.records import Drop, Segment
from corpora.responses.dataset import Dataset, Floats
from corpora.responses.opening import open_responses
from corpora.spreadsheets import write_csv
from speechprobe import __version__
from speechprobe.backend.keys import NONE
from speechprobe.backend.prediction.scaling import contributions, scaling, with_intervals
from speechprobe.backend.prediction.scoring import BOOTSTRAPS, Scores, score_measure
from speechprobe.backend.report.page import Table
from speechprobe.backend.report.prediction import scores_table, write_prediction_report
from speechprobe.backend.store import RecordStore
from speechprobe.study.extracting import Network, extract, request_for
from speechprobe.study.folder import Folder, choose_folder
from speechprobe.study.outputs import write_ledgers
from speechprobe.study.probing import twins_of
from speechprobe.study.progress import tracked
from speechprobe.study.run import Subject, find_subjects
from speechprobe.study.settings import Settings
from speechprobe.study.workers import Workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    folder: Path
    table: Table
    notes: list[str]
    report: Path


def predict_responses(given: Mapping[str, Any]) -> Prediction:
    folder = choose_folder(given, "prediction")
    with folder.locked():
        settings = _added_up(folder, given)
        log.info("Run: %s\nData: %s", folder.path, ", ".join(settings.data))
        subjects, datasets = _check(folder, settings)
        networks = [
            (subject, *own) for subject in subjects for own in _networks(subject, settings, folder)
        ]
        rows: list[dict[str, Any]] = []
        ledgers = [dataset.ledger for dataset in datasets]
        notes = [note for dataset in datasets for note in dataset.notes]
        with Workers(settings) as workers:
            for subject, control, seed, network in networks:
                label = Path(subject.name).name + (
                    f" untrained twin {seed}" if control != NONE else ""
                )
                for dataset in datasets:
                    vectors, ledger = _vectors(folder, network, dataset, workers, label)
                    ledgers += [ledger] if control == NONE else []
                    size = network.size(folder.store)
                    model = {
                        "model": subject.name,
                        "revision": subject.revision,
                        "parameters": size.parameters,
                    }
                    for measure, scores in _scores(
                        folder, settings, dataset, vectors, label, notes
                    ):
                        labels = {
                            **model,
                            "control": control,
                            "seed": seed,
                            "dataset": dataset.name,
                            "measure": measure,
                        }
                        rows += _score_rows(labels, size.layers - 1, scores)
                        if scores.note and control == NONE:
                            notes.append(f"{label} on {dataset.name}, {measure}: {scores.note}.")
        if not rows:
            raise InputError(notes[-1])
        folder.save(settings)  # only now, or a model that cannot be loaded would stay for good
        return _publish(
            folder, settings, datasets, pd.DataFrame(rows), ledgers, list(dict.fromkeys(notes))
        )


def _added_up(folder: Folder, given: Mapping[str, Any]) -> Settings:
    """Models and data sets join those of earlier commands, whose scores are in the store."""
    if given.get("revision") and not given.get("model"):
        raise InputError("Give --revision together with its --model.")
    merged = {**given, "revision": []}
    merged["model"] = [
        {**model, "revision": revision}
        for model in given.get("model", ())
        for revision in ([] if model["revision"] else given.get("revision")) or [model["revision"]]
    ]
    for name in ("model", "data"):
        earlier = folder.remembered.get(name, [])
        merged[name] = earlier + [value for value in merged.get(name, []) if value not in earlier]
    return folder.settle(merged)


def _check(folder: Folder, settings: Settings) -> tuple[list[Subject], list[Dataset]]:
    if not settings.data or not settings.model:
        raise InputError(
            "`predict` needs responses and a language model, as in --data PATH --model"
            " EleutherAI/pythia-70m."
        )
    if other := set(settings.control) - {"untrained", "none"}:
        raise InputError(
            f"`predict` has no control '{other.pop()}'. It runs untrained twins unless given"
            " --control none."
        )
    subjects = find_subjects(folder, settings.model, settings.revision)
    if speech := [subject.name for subject in subjects if subject.files.family != "text"]:
        raise InputError(
            f"`predict` reads text, and {speech[0]} is a speech model. Choose a language model."
        )
    datasets = [open_responses(Path(path), settings.first_scan) for path in settings.data]
    if len({dataset.name for dataset in datasets}) < len(datasets):
        raise InputError(
            "Two data sets have the same name. Rename one, or give each its own --out."
        )
    known = list(dict.fromkeys(measure for dataset in datasets for measure in dataset.measures))
    if unknown := set(settings.measure) - set(known):
        raise InputError(
            f"The data have no measure '{unknown.pop()}'. They have: {', '.join(known)}."
        )
    return subjects, datasets


def _networks(
    subject: Subject, settings: Settings, folder: Folder
) -> Iterator[tuple[str, int, Network]]:
    network = Network.of(subject.files, settings)
    network = replace(network, recipe=replace(network.recipe, last_layer_only=True))
    yield NONE, settings.seed, network
    if "untrained" in settings.control or "none" not in settings.control:
        yield from (
            ("untrained", *twin) for twin in twins_of(subject, network, settings, folder).items()
        )


def _vectors(
    folder: Folder, network: Network, dataset: Dataset, workers: Workers, label: str
) -> tuple[Floats, Ledger]:
    """A row for each unit, of NaN where the model has no token of the word's own."""
    requests = [
        request_for(
            Segment(s.id, s.id, s.text), [Target(f"{s.id}:{a}-{b}", a, b) for a, b in s.spans]
        )
        for s in dataset.stimuli
    ]
    [store] = extract(folder.store, network, [View("text")], requests, workers, label).values()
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


def _scores(
    folder: Folder,
    settings: Settings,
    dataset: Dataset,
    vectors: Floats,
    label: str,
    notes: list[str],
) -> Iterator[tuple[str, Scores]]:
    store = RecordStore(folder.store, "scores", settings.folds, settings.seed)
    shared = [
        vectors,
        dataset.baseline,
        dataset.row_texts,
        *([] if dataset.mixing is None else [dataset.mixing.data]),
    ]
    measures = [
        name for name in dataset.measures if not settings.measure or name in settings.measure
    ]
    for measure in tracked(measures, f"Fitting {label}", len(measures)):
        arrays = shared + [
            array for block in dataset.measures[measure] for array in vars(block).values()
        ]
        key = digest(
            [stimulus.id for stimulus in dataset.stimuli],
            [digest_bytes(array.tobytes()) for array in arrays],
        )
        try:
            if key not in store:
                store.write(
                    {
                        key: asdict(
                            score_measure(dataset, measure, vectors, settings.folds, settings.seed)
                        )
                    }
                )
            yield measure, Scores(**store.read([key])[key])
        except UnusableError as error:
            notes.append(f"{dataset.name} was not fitted: {error}.")


def _score_rows(labels: dict[str, Any], layer: int, scores: Scores) -> Iterator[dict[str, Any]]:
    more = {
        "r_baseline": scores.r["baseline"][0],
        "responses": scores.responses,
        "regions": scores.regions,
    }
    for estimator in ("ols", "ridge"):
        if estimator in scores.r:
            yield {
                **labels,
                "estimator": estimator,
                "layer": layer,
                **more,
                "samples": scores.r[estimator],
            }


def _publish(
    folder: Folder,
    settings: Settings,
    datasets: list[Dataset],
    scores: pd.DataFrame,
    ledgers: list[Ledger],
    notes: list[str],
) -> Prediction:
    gains = contributions(scores)
    slopes = scaling(gains, settings.seed)
    for name, table in (
        ("scores", with_intervals(scores)),
        ("contributions", gains),
        ("scaling", slopes),
    ):
        write_csv(table, folder.path / f"{name}.csv")
    funnel = write_ledgers(folder, ledgers)
    report = write_prediction_report(
        gains, slopes, funnel, notes, _methods(settings, datasets, scores), folder.path
    )
    return Prediction(folder.path, scores_table(gains), notes, report)


def _methods(settings: Settings, datasets: list[Dataset], scores: pd.DataFrame) -> str:
    twins = ""
    if (scores["control"] == "untrained").any():
        fresh = f"its architecture with fresh weights, averaged over {settings.twins} seeds"
        kind = settings.untrained_revision and f"its revision {settings.untrained_revision}"
        twins = f" Each model's twin was {kind or fresh}."
    convolved = ""
    if any(dataset.mixing is not None for dataset in datasets):
        convolved = " For time series, all predictors were convolved with a double-gamma response."
    return (
        f"Responses were regressed on the last-layer vector ({settings.dtype}) at each word's last"
        " token, with the text so far as context, and on baseline predictors: position, and length"
        f" where the units are sentences.{convolved} Up to {settings.folds} folds held out whole"
        " texts. Scaling and the ridge penalty were fitted within the training folds. Pearson's r"
        " is over single responses, centred within each fold and averaged over regions, with"
        f" {BOOTSTRAPS:,} bootstrap samples of texts.{twins} All was computed with speechprobe"
        f" {__version__} and seed {settings.seed}."
    )
