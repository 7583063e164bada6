"""Keeping an analysis of layers, and writing its tables and report from what is kept."""

import pandas as pd

from corpora.errors import InputError
from corpora.io.files import digest
from corpora.opening import SAMPLE, SYNTHETIC
from speechprobe.recipes.layers.planning import Account
from speechprobe.recipes.layers.report import write_report
from speechprobe.recipes.layers.settings import LayerSettings
from speechprobe.report.page import Published
from speechprobe.report.peaks import peak_table
from speechprobe.runs.folder import RunFolder
from speechprobe.runs.outputs import Outputs, funnel_of, write_ledgers
from speechprobe.runs.places import without_folders


def keep(
    folder: RunFolder,
    settings: LayerSettings,
    tables: dict[str, pd.DataFrame],
    account: Account,
    methods: str,
) -> None:
    """These results take the place of the folder's earlier ones."""
    tables = {name: table for name, table in tables.items() if not table.empty}
    folder.kept.slots.clear()
    for name, table in tables.items():
        folder.kept.put(name, table, {})
    folder.kept.put_ledgers("drops", without_folders(account.ledgers, settings.paths()))
    cautions = [SYNTHETIC] * (settings.corpus == SAMPLE) + account.notes
    folder.record.notes = {"tables": list(tables), "cautions": cautions, "methods": methods}
    folder.save(settings)
    folder.kept.prune()


def publish(folder: RunFolder) -> Published:
    noted, outputs = folder.record.notes, Outputs(folder.path)
    tables = {name: kept[0] for name in noted["tables"] if (kept := folder.kept.get(name))}
    if len(tables) < len(noted["tables"]):
        raise InputError(
            f"Some results of {folder.path} are missing from kept/. Run `layers` again."
        )
    ledgers = folder.kept.get_ledgers("drops")
    outputs.renew("tables", digest(folder.kept.slots))
    outputs.write_tables(tables)
    write_ledgers(folder.path, ledgers)
    outputs.renew("report", digest(folder.kept.slots))
    page, *others = write_report(
        tables, funnel_of(ledgers), noted["cautions"], noted["methods"], folder.path, folder.store
    )
    outputs.add("report", [page, *others])
    peaks = [peak_table(tables["peaks"], tables["layers"])] if "peaks" in tables else []
    return Published(page, peaks, noted["cautions"])
