"""The migration's steps, in order."""

import json
import logging
import shutil
from pathlib import Path

import pandas as pd

from corpora.io.files import digest, digest_bytes
from speechprobe.models.frames import VARIANTS
from speechprobe.models.protocol import View
from speechprobe.recipes.verb_particle.folder.excerpts import clip_path
from speechprobe.recipes.verb_particle.folder.format_1.items import (
    bears_out,
    read_items,
    reading_options,
)
from speechprobe.recipes.verb_particle.folder.format_1.results import keep_counts, keep_results
from speechprobe.recipes.verb_particle.folder.notes import Notes
from speechprobe.recipes.verb_particle.folder.tables import TABLES
from speechprobe.recipes.verb_particle.results import KeptSample
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.runs.folder import RunFolder
from speechprobe.runs.migrations import Format1
from speechprobe.runs.outputs import Outputs
from speechprobe.runs.places import without_folders
from speechprobe.runs.results import Results

_VIEWS = [*map(View, ("encoder", "decoder", "text")), *(View("encoder", v) for v in VARIANTS)]

log = logging.getLogger(__name__)


def migrate_study(folder: RunFolder) -> None:
    """Bring the folder to today's format, with no model, corpus or store needed."""
    record, tables = folder.record, Results(folder.path)
    assert record.format_1
    log.info("Bringing %s up to today's format.", folder.path)
    old = Format1(folder.path, Path(str(record.location)), record.format_1)
    known = {k: v for k, v in record.settings.items() if k in StudySettings.model_fields}
    settings, models = (
        StudySettings.checked(known | {"prior": "paper"}),
        old.adopt_models(record.models),
    )
    notes, outputs, hashes = Notes(corpus=settings.corpus), Outputs(folder.path), []
    notes.note_choices(
        {
            old.name_in_tables(model, record.models): source and old.now_at(source)
            for model, source in old.record.get("model_counts", {}).items()
        }
    )
    if (folder.path / "items.csv").exists():
        has_logits = (folder.path / "logits.parquet").exists()
        logits = tables.table("logits") if has_logits else pd.DataFrame()
        probes = tables.table("probes") if has_logits else pd.DataFrame()
        items, choices = read_items(tables, logits, old, settings.target)
        found = old.adopt_vectors(
            models,
            reading_options(settings, probes),
            _VIEWS,
            dict(pair for c in choices for pair in c),
        )
        items["signature"] = [next((new for _, new in c if new in found), c[0][1]) for c in choices]
        scans = [scan["words"] for _, scan in old.records("read")]
        ledgers = without_folders(old.ledgers(), [Path(str(old.record["settings"]["corpus"]))])
        last = max(
            (number for number, ledger in enumerate(ledgers) if ledger.step == "reserve"),
            default=-1,
        )
        sample = KeptSample(items, ledgers[: last + 1], max(scans, default=0))
        if has_logits:
            hashes = keep_results(folder, old, sample, settings, notes, logits, probes)
            sample = keep_counts(folder, old, sample, settings, notes, logits)
            notes.stated = list(folder.kept.slots)
            # Format 1 saved a command's settings before its work, which may have been stopped.
            if bears_out(settings, sample, probes):
                notes.probed_with = settings.behind_logits()
        folder.kept.put("items", items, {"corpus_words": sample.corpus_words})
        folder.kept.put_ledgers("drops", sample.ledgers)
        folder.kept.put_ledgers("later drops", ledgers[last + 1 :])
    outputs.renew("tables", digest(sorted(hashes)))
    outputs.add(
        "tables", [folder.path / name for name in ("logits.parquet", *(f"{t}.csv" for t in TABLES))]
    )
    _adopt_files(folder, outputs)
    record.notes = notes.model_dump()
    folder.save(settings, note_versions=False)


def _adopt_files(folder: RunFolder, outputs: Outputs) -> None:
    """Take over the clips, the report, and the record of which files the user has edited."""
    run, register = folder.path, folder.path / "store" / "derived.json"
    if (run / "store" / "textgrids.json").exists():
        shutil.copy(run / "store" / "textgrids.json", run / "kept")
    items, _ = folder.kept.get("items") or (pd.DataFrame(), {})
    for row in items.to_dict("records") if (run / "clips").is_dir() else ():
        if (clip := run / "clips" / f"{digest(row['segment'], row['char_start'])}.wav").exists():
            outputs.add("tables", [clip.rename(run / clip_path(row["item"], row["signature"]))])
    written = json.loads(register.read_text("utf-8")) if register.exists() else {}
    unedited = [
        file
        for file in run.glob("*/*.*")
        if (mark := written.get(file.relative_to(run).as_posix()))
        and mark == digest_bytes(file.read_bytes())
    ]
    outputs.renew("report", "format 1")
    outputs.add("report", [run / "report.html", *unedited])
