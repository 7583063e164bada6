"""The steps of a prediction run, from its settings to its report."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from corpora.errors import InputError
from corpora.io.spreadsheets import write_csv
from corpora.responses.dataset import Dataset
from speechprobe import __version__
from speechprobe.analyses.encoding.scaling import contributions, scaling, with_intervals
from speechprobe.analyses.encoding.scoring import BOOTSTRAPS
from speechprobe.backend.report.page import Table
from speechprobe.backend.report.prediction import scores_table, write_prediction_report
from speechprobe.study.folder import Folder, choose_folder
from speechprobe.study.machine.workers import Workers
from speechprobe.study.outputs import write_ledgers
from speechprobe.study.prediction.inputs import added_up, open_inputs
from speechprobe.study.prediction.scoring import Scoreboard, predictors_of
from speechprobe.study.settings import Settings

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
        settings = added_up(folder, given)
        log.info("Run: %s\nData: %s", folder.path, ", ".join(settings.data))
        subjects, datasets = open_inputs(folder, settings)
        predictors = [own for s in subjects for own in predictors_of(s, settings, folder)]
        board = Scoreboard(folder.store, settings)
        for dataset in datasets:
            board.ledgers.append(dataset.ledger)
            board.notes += dataset.notes
        with Workers(settings) as workers:
            for predictor, dataset in product(predictors, datasets):
                board.add(predictor, dataset, workers)
        if not board.rows:
            raise InputError(board.notes[-1])
        folder.save(settings)  # only now, or a model that cannot be loaded would stay for good
        return _publish(folder, board, datasets)


def _publish(folder: Folder, board: Scoreboard, datasets: list[Dataset]) -> Prediction:
    settings, notes = board.settings, list(dict.fromkeys(board.notes))
    scores = pd.DataFrame(board.rows)
    gains = contributions(scores)
    slopes = scaling(gains, settings.seed)
    tables = {"scores": with_intervals(scores), "contributions": gains, "scaling": slopes}
    for name, table in tables.items():
        write_csv(table, folder.path / f"{name}.csv")
    funnel = write_ledgers(folder, board.ledgers)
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
