"""The steps of an analysis of layers, from its settings to its tables."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from speechprobe.analyses.layers.held_out import probe
from speechprobe.analyses.layers.readings import control_of, key_of, shared_units
from speechprobe.analyses.layers.similarity import MOST_UNITS, similarity
from speechprobe.analyses.layers.tasks import Sampling, Task, plan_tasks, random_order, tasks_among
from speechprobe.engine.activations import Activations
from speechprobe.engine.fidelity import window_caution
from speechprobe.engine.layers.labelling import Labeller, label_name
from speechprobe.engine.layers.reading import read_acoustic, read_layers
from speechprobe.engine.running.workers import Workers
from speechprobe.engine.selecting import describe_losses
from speechprobe.engine.store import Store
from speechprobe.keys import NONE
from speechprobe.recipes.layers.methods import methods
from speechprobe.recipes.layers.planning import (
    Account,
    Subject,
    find_subjects,
    find_units,
    is_of_phones,
)
from speechprobe.recipes.layers.publishing import keep, publish
from speechprobe.recipes.layers.settings import KIND, LayerSettings
from speechprobe.report.page import Published
from speechprobe.runs.choosing import choose_folder
from speechprobe.runs.folder import open_run
from speechprobe.settings.given import Given
from speechprobe.settings.remembered import recall

_UNIT_COLUMNS = ["item", "segment", "recording", "speaker", "word", "phone", "start", "end"]

log = logging.getLogger(__name__)


def analyse_layers(given: Given) -> Published:
    values = dict(given.values)
    if values.keys() & {"twins", "untrained_revision"}:
        values.setdefault("control", ["untrained"])
    source, parts = values.get("items") or values.get("corpus"), ("subset", "split")
    path, lenders = choose_folder(
        values.get("out"), KIND, source, [*map(values.get, parts), "layers"]
    )
    with open_run(path, KIND, lenders) as folder:
        earlier = recall(LayerSettings, folder.record.settings, replace(given, values=values))
        settings, account = LayerSettings.checked(earlier | values), Account()
        log.info("Run: %s", path)
        subjects = find_subjects(settings, folder.record.models, account)
        hears = any(subject.model.family.hears for subject in subjects)
        with Workers(settings, settings.trust_remote_code, keep_audio=True) as workers:
            units = find_units(settings, hears, folder, workers, account)
            reads_text = not all(subject.model.family.hears for subject in subjects)
            sampling = sampling_of(settings, units, reads_text)
            names = [label_name(units, name) for name in settings.label]
            labeller = Labeller(units, folder.store, settings.tagger, settings.categorical)
            tasks, refusals = plan_tasks(units, names, labeller, sampling)
            for refusal in refusals:
                log.warning("%s", refusal)
            compared = random_order(units["item"], settings.seed)[:MOST_UNITS]
            compared = compared[: settings.max_units]
            needed = units[units["item"].isin({*compared}.union(*(task.items for task in tasks)))]
            readings = list(_read(subjects, needed, folder.store, workers, account))
        read = shared_units(readings)
        tasks, more = tasks_among(read, tasks, sampling)
        account.notes += describe_losses(account.ledgers)  # a task words its own
        account.ledgers += [task.ledger for task in tasks]
        account.notes[:0] = [*refusals, *more, *(note for task in tasks for note in task.cautions)]
        tables = {"units": _unit_table(read, tasks)}
        if tasks:
            choices = settings.model_dump(include={"description_length", "seed"})
            tables |= probe(readings, tasks, store=folder.store, **choices)._asdict()
            tables["layers"]["unit"] = "phone" if is_of_phones(settings) else "word"
        sample = read[read["item"].isin(compared)]
        models = [one.of(sample) for one in readings if control_of(one) == NONE]
        tables["similarity"] = similarity(models, settings.seed)
        tables["window_agreement"] = _window_agreement(models, settings.seed, account)
        dtypes = {subject.model.name: subject.model.options.dtype for subject in subjects}
        keep(folder, settings, tables, account, methods(settings, tables, dtypes, read))
        return publish(folder)


def redraw_layers(path: Path) -> Published:
    """The tables and report of a finished analysis, from its folder alone."""
    with open_run(path, KIND) as folder:
        return publish(folder)


def sampling_of(settings: LayerSettings, units: pd.DataFrame, reads_text: bool) -> Sampling:
    group_by = settings.group_by and label_name(units, settings.group_by)
    sizes = settings.folds, settings.max_units, settings.balance
    return Sampling(group_by, *sizes, settings.seed, reads_text)


def _read(
    subjects: Sequence[Subject],
    units: pd.DataFrame,
    store: Store,
    workers: Workers,
    account: Account,
) -> Iterator[Activations]:
    """Each model, then its twins, which the tables file under it, and last log-mel frames."""
    for subject in subjects:
        for seed, model in ((None, subject.model), *subject.twins.items()):
            for read in read_layers(model, subject.components, units, store, workers):
                step = f"extract: {model.label}, {read.component}"
                account.record(step, "units", len(read), read.dropped)
                yield replace(read, revision=subject.model.revision, untrained_seed=seed)
    if any(subject.model.family.hears for subject in subjects):
        yield read_acoustic(units, store, workers)


def _unit_table(units: pd.DataFrame, tasks: Sequence[Task]) -> pd.DataFrame:
    """Each unit that was read, with its value and fold for each label that was probed on it."""
    table = units[[name for name in _UNIT_COLUMNS if name in units]].set_index("item")
    for task in tasks:
        name = task.label.name
        table[f"label_{name}"] = task.label.values[task.items]
        table[f"fold_{name}"] = pd.Series(task.folds, task.items, dtype="Int64")
    return table.reset_index()


def _window_agreement(models: Sequence[Activations], seed: int, account: Account) -> pd.DataFrame:
    """Each layer's error under `--window fast`, with a caution where it is large."""
    tables = []
    for read in models:
        if (table := read.window_agreement()) is not None:
            tables.append(key_of(read, seed).label(table))
            caution = window_caution(table, f"{read.model}'s {read.component}")
            account.notes += filter(None, [caution])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
