"""The old folder's logits and counts."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from corpora.io.files import digest
from corpora.io.tables.parquet import read_verified
from corpora.language.counting import infinigram
from corpora.language.counting.counts import COUNT_COLUMNS, PACKAGED_COUNTS, read_counts
from speechprobe.keys import CONDITION_COLUMNS, KEY_COLUMNS, NONE, Key
from speechprobe.recipes.verb_particle.counts import OWN_COUNTS_FROM_WORDS, PACKAGED, Counts
from speechprobe.recipes.verb_particle.folder.notes import Notes, counts_inputs
from speechprobe.recipes.verb_particle.results import KeptSample, Method, Result, slot_of
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.runs.folder import RunFolder
from speechprobe.runs.migrations import Format1
from speechprobe.runs.results import Results

_OF_THE_SAME_VECTORS = ("shuffled", "resampled", "dimensions")


def keep_results(
    folder: RunFolder,
    old: Format1,
    sample: KeptSample,
    settings: StudySettings,
    notes: Notes,
    logits: pd.DataFrame,
    probes: pd.DataFrame,
) -> list[str]:
    """The results that logits.parquet shows. The store adds their items that had no counts."""
    stored, hashes = list(_stored_results(folder.path)), []
    seed = int(probes["seed"].iloc[0])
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
        agreeing = (found for named, found in stored if named == key and _has_rows(found[2], used))
        facts, dropped, table = next(agreeing, ({}, {}, used))
        dtype, window, decoder_input = rows[["dtype", "window", "decoder_input"]].iloc[0]
        method = Method(
            items=sample.digest(key.experiment),
            study_seed=seed,
            dtype=dtype,
            window=window,
            decoder_input=decoder_input,
            controls=tuple(sorted(controls)) if key.is_main else (),
            projection_width=facts.get("projection_width", settings.projection_width),
            tokens_seen=facts.get("tokens_seen", seen.get(key.checkpoint)),
            untrained_revision=facts.get("untrained_revision", settings.untrained_revision),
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
        slot = slot_of(
            named, None if key.revision in commits else key.revision, named.model != key.model
        )
        folder.kept.slots.setdefault(slot, []).append(hashes[-1])
    return hashes


def _by_result(probes: pd.DataFrame) -> Iterator[tuple[Key, pd.DataFrame]]:
    """probes.csv lists each result's own key, and then the controls that share its vectors."""
    for _, rows in probes.groupby(
        (~probes["control"].isin(_OF_THE_SAME_VECTORS) & (probes["layer"] == 0)).cumsum()
    ):
        *names, seed, variant = rows[KEY_COLUMNS].iloc[0]
        yield Key(*names, int(seed), variant), rows  # type: ignore[call-arg]


def _has_rows(stored: pd.DataFrame, shown: pd.DataFrame) -> bool:
    """The store may also hold an outdated result with the same key."""
    columns = ["control", "seed", "layer", "item", "logit"]
    return len(shown[columns].merge(stored.astype({"item": "string"}))) == len(shown)


def _stored_results(
    run: Path,
) -> Iterator[tuple[Key, tuple[dict[str, Any], dict[str, str], pd.DataFrame]]]:
    for path in sorted(run.glob("store/results/[!.]*.parquet")):
        if (table := read_verified(path)) is not None:
            result = json.loads(table.schema.metadata[b"result"])
            yield Key(*result["key"]), (result["facts"], result["dropped"], table.to_pandas())


def keep_counts(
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
        # Most rows are enough, since the packaged table has been counted again.
        match = next((c for c in candidates if len(c.table.merge(table)) > len(table) / 2), None)
        if not sample.corpus_words and not (match and match.description == PACKAGED):
            sample = replace(sample, corpus_words=OWN_COUNTS_FROM_WORDS)
        source = notes.source_of_counts(name, settings, sample.corpus_words)
        counts = Counts(table, f"the source that the run first used ({Path(source).name})")
        is_packaged = bool(match and match.description == PACKAGED)
        # The source may have been named by a command that did not finish. It is then read anew.
        if source in ("packaged", "corpus"):
            is_vouched = (source == "packaged") == is_packaged
        else:
            is_vouched = not Path(source).exists() and not (
                match and source.startswith(infinigram.NAME)
            )
        if not is_vouched:
            continue
        if match:  # it also has the phrases that were dropped for their counts
            unusable = match.table.query("phrase_count >= verb_count")
            counts = replace(
                match, table=pd.concat([table, unusable[unusable["phrase"].isin(phrases)]])
            )
        notes.keep_counts(name, source, counts, counts_inputs(phrases, settings), folder.kept)
    return sample
