"""The data sets of a prediction run: known ones, tidy tables, or responses to the user's items."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.ledger import Ledger
from corpora.responses.dataset import Dataset
from corpora.responses.opening import open_responses
from corpora.responses.to_items import item_dataset, read_covariates, texts_of
from corpora.responses.trials import read_trials
from corpora.units.items import ITEM_ROLES, read_items
from speechprobe.engine.running.workers import Workers
from speechprobe.engine.timing.aligners import AlignerSpec
from speechprobe.engine.units import require_audio, time_units
from speechprobe.recipes.prediction.settings import PredictionSettings
from speechprobe.runs.folder import RunFolder
from speechprobe.runs.places import without_folders


def open_data(
    settings: PredictionSettings, hears: bool, folder: RunFolder, workers: Workers
) -> tuple[list[Dataset], list[Ledger]]:
    """The data sets, and an account of all that was read. `hears` if any model is of speech."""
    if settings.items:
        datasets, ledgers = _open_items(Path(settings.items), settings, hears, folder, workers)
    elif hears or settings.on or settings.covariate:
        raise InputError(
            "A speech model, --on and --covariate need your stimuli. Name their table with --items."
        )
    else:
        chosen, ledgers = settings.chosen_columns, []
        datasets = [open_responses(Path(p), settings.first_scan, chosen) for p in settings.data]
    roles = [role for dataset in datasets for role in dataset.roles]
    settings.warn_of_unused_columns(roles, [*ITEM_ROLES, *roles] if settings.items else ())
    if len({dataset.name for dataset in datasets}) < len(datasets):
        raise InputError(
            "Two data sets have the same name. Rename one, or give each its own --out."
        )
    known = list(dict.fromkeys(measure for dataset in datasets for measure in dataset.measures))
    if unknown := set(settings.measure) - set(known):
        raise InputError(
            f"The data have no measure '{unknown.pop()}'. They have: {', '.join(known)}."
        )
    return datasets, [*ledgers, *(dataset.ledger for dataset in datasets)]


def _open_items(
    path: Path, settings: PredictionSettings, hears: bool, folder: RunFolder, workers: Workers
) -> tuple[list[Dataset], list[Ledger]]:
    """Spoken items are timed for a language model too, so that all models have one baseline."""
    chosen = settings.columns_of_items
    items = read_items(path, chosen, True, settings.language, settings.check_language)
    if hears:
        require_audio(items, path)
    units, ledgers = items.units, [items.ledger]
    covariates = read_covariates(items, settings.covariate, path)
    texts = texts_of(items, chosen, path)
    # Without --data, each row of the items holds its own response.
    answered = {} if settings.data else {path: pd.Series(items.rows.index, items.lines)}
    notes: dict[Path, list[str]] = {path: []}
    for file in map(Path, settings.data):
        trials = read_trials(file, settings.on, items.rows, path)
        answered[file] = trials.rows_in(items.rows).map(pd.Series(items.rows.index))
        notes[file] = trials.notes
        ledgers.append(trials.ledger)
    if items.is_speech:
        aligner = partial(AlignerSpec.chosen, settings, folder.record.models)
        timing = time_units(units, aligner, folder.store, workers).or_refuse()
        units = timing.units
        ledgers.insert(1, timing.ledger)
    datasets = [
        replace(item_dataset(file, lines, units, covariates, texts, chosen), notes=notes[file])
        for file, lines in answered.items()
    ]
    return datasets, without_folders(ledgers, settings.paths())
