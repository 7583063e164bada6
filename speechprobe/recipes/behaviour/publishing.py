"""The tables and report of a run that holds only behaviour, from what it keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.io.files import digest
from corpora.ledger import Ledger
from corpora.opening import SAMPLE, SYNTHETIC
from speechprobe.analyses.behaviour.tables import behaviour_tables
from speechprobe.keys import KEY_COLUMNS
from speechprobe.report.behaviour.figures import draw_behaviour
from speechprobe.report.behaviour.tables import describe_behaviour, tabulate_behaviour
from speechprobe.report.drawing import draw_once
from speechprobe.report.page import funnel_table, write_page
from speechprobe.runs.behaviour import (
    TABLES,
    Behaviour,
    kept_behaviour,
)
from speechprobe.runs.folder import RunFolder
from speechprobe.runs.outputs import Outputs, funnel_of, write_ledgers
from speechprobe.runs.scored import with_rows

_MAY_BE_THEIRS = ["segment", "word"]  # the user's column of such a name stands in for ours
ITEM = "item of speechprobe"  # the user may have a column `item` too


@dataclass(frozen=True)
class Answered:
    tables: dict[str, pd.DataFrame]
    report: Path


def publish(folder: RunFolder) -> Answered:
    kept, outputs = folder.kept, Outputs(folder.path)
    results, units = kept_behaviour(kept), kept.get("units")
    if not results or not units:
        raise InputError(f"The results of {folder.path} are missing from kept/. Run it again.")
    tables = behaviour_tables(results, lambda _: units[0].set_index("item"))
    of_units = kept.get_ledgers("drops")
    ledgers = [*of_units, *(ledger for result in results for ledger in result.ledgers)]
    written = dict(tables)
    if rows := kept.get("rows"):
        for name in {result.name for result in results}:
            parts = (_with_dropped(one, of_units) for one in results if one.name == name)
            ours = pd.concat(parts).set_index("item")
            written[name] = with_rows(
                rows[0].set_index(ITEM), ours, [*ours.columns.drop(_MAY_BE_THEIRS)]
            )
    outputs.renew("tables", digest(kept.slots))
    outputs.renew("report", "the tables")
    outputs.write_tables({name: written.get(name) for name in TABLES})
    write_ledgers(folder.path, ledgers)

    settings = folder.record.settings
    pictures = draw_once(folder.store, folder.path / "figures", draw_behaviour, tables)
    shown = [*tabulate_behaviour(tables), funnel_table(funnel_of(ledgers), "Units in and out.")]
    files = write_page(
        Path(__file__).parent / "templates" / "page.html",
        folder.path,
        shown,
        pictures,
        source=Path(settings["items"] or settings["corpus"]).name,
        pattern=settings["pattern"],
        cautions=[SYNTHETIC] * (settings["corpus"] == SAMPLE),
        behaviour=describe_behaviour(tables),
    )
    outputs.add("report", files)
    return Answered(tables, files[0])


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
