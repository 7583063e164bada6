"""Migrating a study of format 1, from its tables and whatever its store still holds."""

import json
import logging
import shutil
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from corpora.alignment import Timed
from corpora.io.clock import to_samples
from corpora.io.contents import audio_digest
from corpora.io.files import digest, digest_bytes
from corpora.io.spreadsheets import as_text
from corpora.language.counts import COUNT_COLUMNS, PACKAGED_COUNTS, read_counts
from corpora.language.words import fold, word_spans
from corpora.records import AudioSpan
from corpora.units.table import TIMING_COLUMNS
from speechprobe.engine.extracting import target_key
from speechprobe.models.frames import VARIANTS
from speechprobe.models.protocol import Options, Target, View
from speechprobe.recipes.verb_particle.counts import OWN_COUNTS_FROM_WORDS, PACKAGED, Counts
from speechprobe.recipes.verb_particle.folder.notes import Notes, counts_inputs
from speechprobe.recipes.verb_particle.folder.tables import TABLES
from speechprobe.recipes.verb_particle.report.excerpts import clip_path, excerpt
from speechprobe.recipes.verb_particle.results import KeptSample, Method, Result, slot_of
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.runs.folder import RunFolder
from speechprobe.runs.keys import CONDITION_COLUMNS, KEY_COLUMNS, NONE, Key
from speechprobe.runs.migrations import Format1, readable
from speechprobe.runs.outputs import Outputs
from speechprobe.runs.places import without_folders
from speechprobe.runs.results import Results

_OF_THE_SAME_VECTORS = ("shuffled", "resampled", "dimensions")
_VIEWS = [*map(View, ("encoder", "decoder", "text")), *(View("encoder", v) for v in VARIANTS)]

log = logging.getLogger(__name__)


def migrate_study(folder: RunFolder) -> None:
    """It loads no model, and needs neither the corpus nor the store."""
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
        items, choices = _items(tables, logits, old, settings.target)
        found = old.adopt_vectors(
            models, _options(settings, probes), _VIEWS, dict(pair for c in choices for pair in c)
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
            hashes = _keep_results(folder, old, sample, settings, notes, logits, probes)
            sample = _keep_counts(folder, old, sample, settings, notes, logits)
            notes.probed_with, notes.stated = settings.behind_logits(), list(folder.kept.slots)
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


def _items(
    tables: Results, logits: pd.DataFrame, old: Format1, target: str
) -> tuple[pd.DataFrame, list[list[tuple[str, str]]]]:
    """The items, and for each the old and new keys that its vectors may have."""
    items = tables.table("items")
    first = items["item"].str.extract(r":(\d+)-\d+$")[0].astype(int)
    shift = items["char_start"] - first  # for an apostrophe in front of the text
    items["text"] = [text[n:] for text, n in zip(items["text"], shift, strict=True)]
    items["char_start"], items["char_end"] = first, items["char_end"] - shift
    items["position"] = [len(word_spans(t[:n])) for t, n in zip(items["text"], first, strict=True)]
    rows = list(items.to_dict("records"))
    if items["start"].isna().all():
        return items.drop(columns=["start", "end"]), [_text_keys(row, target) for row in rows]

    measures = [*TIMING_COLUMNS[2:], "speaker"]
    known = logits.reindex(columns=["item", *measures]).drop_duplicates("item").set_index("item")
    items = items.join(known, on="item").assign(duration=(items["end"] - items["start"]).round(6))
    words = dict(list(tables.table("words").groupby("segment")))
    audio = {
        (as_text(s[0]), s[2]): s[3] for _, scan in old.records("read") for s in scan["segments"]
    }
    excerpts, choices = [], []
    for row in rows:
        spans = word_spans(row["text"])
        listed = words[row["segment"]][["index", "start", "end"]].itertuples(index=False)
        timed = [Timed(*spans[min(index, len(spans) - 1)], *times) for index, *times in listed]
        excerpts.append(excerpt(row["text"], timed, row["start"], row["end"]))
        choices.append(_speech_keys(row, timed, audio.get((row["segment"], row["text"])), old))
    return items.assign(excerpt=excerpts), choices


def _text_keys(row: dict[Any, Any], target: str) -> list[tuple[str, str]]:
    first, focus = row["char_start"], None
    if row["role"] == "subword":
        focus = first + fold(row["word"]).rindex(target) + len(target) - 1
    key = target_key(
        [digest(row["text"])], Target(row["item"], first, row["char_end"], focus=focus)
    )
    return [(key, key)]


def _speech_keys(
    row: dict[Any, Any], words: list[Timed], audio: list[Any] | None, old: Format1
) -> list[tuple[str, str]]:
    """An old key is in the store only if its audio is untouched, which vouches for the new one."""
    target = Target(*(row[name] for name in ("item", "char_start", "char_end", "start", "end")))
    unknown = [("", digest(row["item"], row["start"], row["end"]))]
    if not audio or not (stamp := old.stamp(audio[:1])):
        return unknown
    text, starts = digest(row["text"]), [to_samples(word.start) for word in words]
    before, now = (
        digest(stamp, *audio[1:]),
        audio_digest(AudioSpan(old.now_at(audio[0]), *audio[1:])),
    )
    return unknown + [
        (target_key([text, before, *more], target), target_key([text, now, *more], target))
        for more in ([], [starts])  # the second is for a segment of over 30 s
    ]


def _options(settings: StudySettings, probes: pd.DataFrame) -> set[Options]:
    """Every way in which the run may have read a model."""
    names = ["dtype", "window", "decoder_input"]
    ways = {tuple(getattr(settings, name) for name in names), (settings.dtype, "pad", "full")}
    ways |= set(probes.reindex(columns=names).itertuples(index=False, name=None))
    seeds = {
        None,
        *range(settings.seed, settings.seed + settings.twins),
        *map(int, probes.get("seed", ())),
    }
    return {Options(dtype, seed, *rest) for (dtype, *rest), seed in product(ways, seeds)}


def _keep_results(
    folder: RunFolder,
    old: Format1,
    sample: KeptSample,
    settings: StudySettings,
    notes: Notes,
    logits: pd.DataFrame,
    probes: pd.DataFrame,
) -> list[str]:
    """The results that logits.parquet shows. The store adds their items that had no counts."""
    stored, hashes = dict(_stored_results(folder.path)), []
    sweep = Results(folder.path).table("sweep") if (folder.path / "sweep.csv").exists() else None
    seen = (
        {}
        if sweep is None
        else sweep.groupby(["model", "revision"])["tokens_seen"].first().to_dict()
    )
    commits = {model["commit"] for model in old.record["models"].values()} | {NONE}
    for number, (key, rows) in enumerate(_by_result(probes)):
        is_shown = (logits[[*CONDITION_COLUMNS, "variant"]] == [*key.condition, key.variant]).all(
            axis=1
        )
        shown = logits[is_shown]
        controls = {*rows["control"], *shown["control"]} & {*_OF_THE_SAME_VECTORS, "permuted"}
        used = shown.merge(rows[["control", "seed"]].drop_duplicates())
        facts, dropped, table = stored.get(key) or ({}, {}, used)
        dtype, window, decoder_input = rows[["dtype", "window", "decoder_input"]].iloc[0]
        method = Method(
            *(sample.digest(key.experiment), settings.seed, dtype, window, decoder_input),
            tuple(sorted(controls)) if key.is_main else (),
            facts.get("projection_width", settings.projection_width),
            facts.get("tokens_seen", seen.get(key.checkpoint)),
            facts.get("untrained_revision", settings.untrained_revision),
        )
        if not facts:  # an item with counts but no logit had no vector
            has_counts = sample.items["phrase"].isin(used["phrase"])
            lacking = sample.items["item"][has_counts & ~sample.items["item"].isin(used["item"])]
            dropped = dict.fromkeys(lacking, "the model gave no vector")
        named = key._replace(model=old.name_in_tables(key.model, folder.record.models))
        if facts.get("training_counts"):
            notes.training_counts[named.model] = old.now_at(facts["training_counts"])
        records = rows[["control", "seed", "layer", "accuracy", "positives", "converged"]]
        # Without the store, a model's size is unknown, and its place in the tables stands for it.
        result = Result(
            named,
            method,
            facts.get("parameters", number),
            json.loads(records.to_json(orient="records", double_precision=15)),
            dropped,
        )
        hashes.append(digest("format 1", named))
        folder.kept.write(
            hashes[-1], table[["control", "seed", "layer", "item", "logit"]], result.facts()
        )
        slot = slot_of(named, None if key.revision in commits else key.revision)
        folder.kept.slots.setdefault(slot, []).append(hashes[-1])
    return hashes


def _by_result(probes: pd.DataFrame) -> Iterator[tuple[Key, pd.DataFrame]]:
    """probes.csv lists each result's own key, and then the controls that share its vectors."""
    for _, rows in probes.groupby(
        (~probes["control"].isin(_OF_THE_SAME_VECTORS) & (probes["layer"] == 0)).cumsum()
    ):
        *names, seed, variant = rows[KEY_COLUMNS].iloc[0]
        yield Key(*names, int(seed), variant), rows  # type: ignore[call-arg]


def _stored_results(
    run: Path,
) -> Iterator[tuple[Key, tuple[dict[str, Any], dict[str, str], pd.DataFrame]]]:
    for path in sorted(run.glob("store/results/[!.]*.parquet"), key=lambda p: p.stat().st_mtime_ns):
        if (table := readable(path)) is not None:
            result = json.loads(table.schema.metadata[b"result"])
            yield Key(*result["key"]), (result["facts"], result["dropped"], table.to_pandas())


def _keep_counts(
    folder: RunFolder,
    old: Format1,
    sample: KeptSample,
    settings: StudySettings,
    notes: Notes,
    logits: pd.DataFrame,
) -> KeptSample:
    """Each model's counts are those in logits.parquet. Returns the sample, with its size."""
    phrases = set(sample.items["phrase"].dropna())
    candidates = [Counts(read_counts(PACKAGED_COUNTS), PACKAGED)] + [
        Counts(
            pd.DataFrame(found["rows"], columns=COUNT_COLUMNS),
            f"a corpus of {found['words']:,} words",
        )
        for _, found in old.records("counts")
    ]
    for model, rows in logits[logits["control"] == NONE].groupby("model", sort=False):
        name = old.name_in_tables(str(model), folder.record.models)
        table = rows[COUNT_COLUMNS].astype({"phrase": "str"}).drop_duplicates("phrase")
        match = next((c for c in candidates if len(c.table.merge(table)) == len(table)), None)
        if not sample.corpus_words and not (match and match.description == PACKAGED):
            sample = replace(sample, corpus_words=OWN_COUNTS_FROM_WORDS)
        source = notes.source_of_counts(name, settings, sample.corpus_words)
        counts = Counts(table, f"the source that the run first used ({Path(source).name})")
        if match:  # it also has the phrases that were dropped for their counts
            unusable = match.table.query("phrase_count >= verb_count")
            counts = replace(
                match, table=pd.concat([table, unusable[unusable["phrase"].isin(phrases)]])
            )
        notes.keep_counts(name, source, counts, counts_inputs(phrases, settings), folder.kept)
    return sample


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
