"""The commands' way through a run folder of their own, and through another recipe's."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.io.contents import file_digest
from corpora.io.files import digest
from corpora.ledger import Ledger
from corpora.opening import SAMPLE
from corpora.units.table import TIMING_COLUMNS
from speechprobe.analyses.behaviour.tables import Covariates, behaviour_tables
from speechprobe.engine.aligners import AlignerSpec
from speechprobe.engine.units import Gathered, gather_units
from speechprobe.engine.workers import Workers
from speechprobe.recipes.behaviour.performing import perform_tasks
from speechprobe.recipes.behaviour.planning import Task, plan_tasks
from speechprobe.recipes.behaviour.settings import BehaviourSettings, Command
from speechprobe.report.behaviour.figures import draw_behaviour
from speechprobe.report.behaviour.tables import describe_behaviour, tabulate_behaviour
from speechprobe.report.page import funnel_table, write_page
from speechprobe.runs.behaviour import (
    KIND,
    TABLES,
    Behaviour,
    behaviour_slots,
    keep_behaviour,
    kept_behaviour,
    units_digest,
    withdraw_behaviour,
)
from speechprobe.runs.choosing import choose_folder
from speechprobe.runs.folder import RunFolder, open_run
from speechprobe.runs.kept import table_digest
from speechprobe.runs.keys import KEY_COLUMNS, NONE
from speechprobe.runs.memory import recall
from speechprobe.runs.outputs import Outputs, funnel_of, write_ledgers
from speechprobe.runs.places import without_folders
from speechprobe.runs.scored import with_rows
from speechprobe.runs.study_file import Given

_SYNTHETIC = "The built-in sample is synthetic speech. It shows the workflow and is no evidence."
_ITEM = "item of speechprobe"  # the user may have a column `item` too
# Naming one source of units clears the other.
_SOURCES = {"items": ("corpus", "pattern"), "corpus": ("items",), "pattern": ("items",)}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answered:
    tables: dict[str, pd.DataFrame]
    ledgers: list[Ledger]
    report: Path


def ask_in_own_run(command: Command, given: Given) -> Answered:
    """Results add up for as long as the units stay the same."""
    source = given.values.get("items") or given.values.get("corpus")
    path, lenders = choose_folder(given.values.get("out"), KIND, source, [KIND])
    with open_run(path, KIND, lenders) as folder:
        replaced = {name for stated in given.values for name in _SOURCES.get(stated, ())}
        remembered = {k: v for k, v in folder.record.settings.items() if k not in replaced}
        settings = BehaviourSettings.checked(
            recall(BehaviourSettings, remembered, given) | given.values
        )
        log.info("Run: %s", path)
        tasks = plan_tasks(command, settings, folder.record.models)
        hears = any(task.model.family.hears for task in tasks)
        gathered = gather_units(settings, folder.store, hears, settings.most, settings.seed)
        results, units = _perform(tasks, gathered.units, settings, folder)

        inputs = [Path(place) for place in (settings.items, settings.corpus) if place]
        items = _digest_of(gathered, settings)
        withdraw_behaviour(folder.kept, items)
        units, earlier = units.drop(columns="source"), folder.kept.get("units")
        if earlier and behaviour_slots(folder.kept) and not hears:  # earlier formulas need times
            units = units.join(earlier[0].set_index("item").filter(TIMING_COLUMNS), on="item")
        for result in results:
            keep_behaviour(folder.kept, result, items, inputs)
        folder.kept.put("units", units, {})
        folder.kept.slots.pop("rows", None)
        if gathered.rows is not None:
            folder.kept.put("rows", gathered.rows.reset_index(names=_ITEM), {})
        folder.kept.put_ledgers("drops", without_folders([gathered.ledger], inputs))
        folder.save(settings)
        folder.kept.prune()
        return _publish(folder)


def ask_in_other_run(
    tasks: Sequence[Task], settings: BehaviourSettings, folder: RunFolder, units: Covariates
) -> list[Behaviour]:
    """The results for another recipe's units, which it times itself."""
    results = []
    for model in dict.fromkeys(task.model for task in tasks):
        of_model = [task for task in tasks if task.model == model]
        asked = units(model.name).reset_index()
        if of_model[0].kind not in ("transcribe", "occlude"):  # no verdict needs their placebos
            asked = asked[asked["control"] == NONE]
        if model.family.hears and "start" not in asked:
            raise InputError(
                f"{model.name} needs audio, and this run's corpus is text. Choose a language model."
            )
        results += _perform(of_model, asked, settings, folder)[0]
    return results


def redraw_behaviour(path: Path) -> Answered:
    """The tables and report of a finished run, from the run folder alone."""
    with open_run(path, KIND) as folder:
        return _publish(folder)


def _perform(
    tasks: Sequence[Task], units: pd.DataFrame, settings: BehaviourSettings, folder: RunFolder
) -> tuple[list[Behaviour], pd.DataFrame]:
    aligner = partial(AlignerSpec.chosen, settings, folder.record.models)
    with Workers(settings, settings.trust_remote_code) as workers:
        return perform_tasks(tasks, units, settings, aligner, folder.store, workers)


def _digest_of(gathered: Gathered, settings: BehaviourSettings) -> str:
    """A hash of the units and of the source of their times, whichever model is asked."""
    times, place = settings.aligner, Path(settings.aligner)
    if place.is_absolute():
        files = [file for file in (place, *place.rglob("*")) if file.is_file()]
        times = digest(sorted(map(file_digest, files)))
    if gathered.rows is None:
        return digest(units_digest(gathered.units), times)
    files = [*{Path(s.audio.path) for s in gathered.units["source"] if s.audio}]
    sounds = sorted(file_digest(file) for file in files if file.is_file())
    return digest(table_digest(gathered.rows), sounds, settings.column, settings.language, times)


def _publish(folder: RunFolder) -> Answered:
    kept, outputs = folder.kept, Outputs(folder.path)
    results, units = kept_behaviour(kept), kept.get("units")
    if not results or not units:
        raise InputError(f"The results of {folder.path} are missing from kept/. Run it again.")
    tables = behaviour_tables(results, lambda _: units[0].set_index("item"), KEY_COLUMNS)
    of_units = kept.get_ledgers("drops")
    ledgers = [*of_units, *(ledger for result in results for ledger in result.ledgers)]
    written = dict(tables)
    if rows := kept.get("rows"):
        for name in {result.name for result in results}:
            parts = (_with_dropped(one, of_units) for one in results if one.name == name)
            ours = pd.concat(parts).set_index("item")
            written[name] = with_rows(rows[0].set_index(_ITEM), ours, [*ours.columns])
    outputs.renew("tables", digest(kept.slots))
    outputs.renew("report", "the tables")
    outputs.write_tables({name: written.get(name) for name in TABLES})
    write_ledgers(folder.path, ledgers)

    settings = folder.record.settings
    pictures = draw_behaviour(tables, folder.path / "figures")
    shown = [*tabulate_behaviour(tables), funnel_table(funnel_of(ledgers), "Units in and out.")]
    page = write_page(
        Path(__file__).parent / "templates" / "page.html",
        folder.path,
        shown,
        source=Path(settings["items"] or settings["corpus"]).name,
        pattern=settings["pattern"],
        cautions=[_SYNTHETIC] * (settings["corpus"] == SAMPLE),
        pictures={picture.name: picture for picture in pictures},
        behaviour=describe_behaviour(tables),
    )
    files = [
        *(f"figures/{picture.name}.{suffix}" for picture in pictures for suffix in ("png", "pdf")),
        *(f"tables/{table.name}.tex" for table in shown),
    ]
    outputs.add("report", [page, *(folder.path / name for name in files)])
    return Answered(tables, [ledger for ledger in ledgers if ledger.unit != "segments"], page)


def _with_dropped(result: Behaviour, of_units: Sequence[Ledger]) -> pd.DataFrame:
    """A result's rows, and one with the reason for each item that a component lacks."""
    rows = result.rows.assign(dropped="")
    shared = [name for name in (*KEY_COLUMNS, "edit", "at", "label") if name in rows]
    parts = [rows]
    for ledger in result.ledgers:
        labels = rows[shared].iloc[0].to_dict() | {"component": ledger.step.split()[-1]}
        drops = [drop for one in (*of_units, ledger) for drop in one.listed]
        parts.append(pd.DataFrame([labels | {"item": d.id, "dropped": d.reason} for d in drops]))
    whole = pd.concat([part for part in parts if len(part)])
    return whole.astype({name: "Int64" for name in ("layer", "rank") if name in whole})
