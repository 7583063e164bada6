"""Bringing a run folder of format 1 up to date. Each recipe migrates its own results.

Format 1 knew audio files and local models by their path, size and time of change, called a local
model by its path in the tables, and kept its results in the store.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpora.io.files import digest, replacing
from corpora.io.tables.parquet import read_verified
from corpora.ledger import Ledger
from corpora.records import Drop
from speechprobe.engine.extracting import vector_store
from speechprobe.engine.store import RecordStore, Store
from speechprobe.models.catalogue import Catalogue, ModelSpec
from speechprobe.models.protocol import Family, Options, View
from speechprobe.models.sources import locate_model, model_files
from speechprobe.runs.places import Move
from speechprobe.runs.results import Results

FORMAT_VERSION = 2

_WHISPER = ("encoder", "decoder"), True, ("dtype", "window", "decoder_input")
_FAMILIES = {
    "whisper": Family("Whisper", *_WHISPER),
    "openai-whisper": Family("Whisper from OpenAI's files", *_WHISPER),
    "wav2vec2": Family("wav2vec2", ("encoder",), True),
    "text": Family("causal language model", ("text",), False, ("dtype", "last_layer_only")),
}


def upgrade_record(record: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """run.json in today's format, and the old record if its results are still to be migrated."""
    if record["format_version"] == FORMAT_VERSION:
        return record, None
    sources = {
        label: {name: model[name] for name in ("name", "commit", "local_path")}
        for label, model in record.get("models", {}).items()
    }
    carried = {name: record[name] for name in ("kind", "settings", "versions") if name in record}
    # Format 1's default was float32, so that is what a study file with no dtype goes on in.
    return carried | {"models": {"sources": sources, "auto_dtype": "float32"}}, record


class Format1:
    """An old run folder, which was written at `location` and is now at `path`."""

    def __init__(self, path: Path, location: Path, record: Mapping[str, Any]) -> None:
        self.path, self.record = path, record
        self._move = Move.of(location, path, record["settings"])
        self._store = Store(path / "store")

    def now_at(self, path: str) -> str:
        return str(self._move.follow(path))

    def stamp(self, written: Iterable[str]) -> str | None:
        """The hash by which format 1 would know these files today, if they are all still there."""
        paths = [(path, Path(self.now_at(path))) for path in sorted(written, key=Path)]
        if not all(now.is_file() for _, now in paths):
            return None
        return digest([(path, now.stat().st_size, now.stat().st_mtime_ns) for path, now in paths])

    def records(self, step: str) -> Iterator[tuple[str, Any]]:
        """Every key and value that the old store has for a step."""
        for shard in sorted(self._store.root.glob(f"{step}/*/[!.]*.parquet")):
            if (table := read_verified(shard)) is not None:
                for key, value in zip(
                    table["key"].to_pylist(), table["json"].to_pylist(), strict=True
                ):
                    yield key, json.loads(value)

    def ledgers(self) -> list[Ledger]:
        """The account in funnel.csv and dropped.csv."""
        tables = Results(self.path)
        dropped, ledgers = tables.table("dropped"), []
        for step, unit, _, kept in (
            tables.table("funnel").drop_duplicates("step").itertuples(index=False)
        ):
            rows = dropped[dropped["step"] == step]
            listed = (
                rows[rows["id"] != "(not listed)"][["id", "reason", "detail"]]
                .astype("str")
                .fillna("")
            )
            reasons = Counter(
                {
                    str(k): int(n)
                    for k, n in rows.groupby("reason", sort=False)["count"].sum().items()
                }
            )
            ledgers.append(
                Ledger(
                    step,
                    unit,
                    kept,
                    [Drop(*row) for row in listed.itertuples(index=False)],
                    reasons,
                )
            )
        return ledgers

    def name_in_tables(self, model: str, catalogue: Catalogue) -> str:
        if not Path(model).is_absolute():
            return model
        place = Path(self.now_at(model))
        held = {
            s.name: s.commit
            for s in catalogue.sources.values()
            if Path(s.name).is_relative_to(place)
        }
        return catalogue.name_for(place, held[max(held)] if held else digest(model))

    def adopt_models(self, catalogue: Catalogue) -> dict[str, ModelSpec]:
        """By old commit, each model that is still what it was. One that is gone counts too."""
        adopted = {}
        for label, old in self.record.get("models", {}).items():
            source = catalogue.sources[self.now_at(label)]
            if source.local_path and (place := Path(source.local_path)).exists():
                written = [
                    str(Path(old["local_path"], f.relative_to(place))) for f in model_files(place)
                ]
                if self.stamp(written) != old["commit"]:
                    continue
                source = catalogue.sources[self.now_at(label)] = locate_model(source.name)
            family = catalogue.families[source.commit] = _FAMILIES[old["family"]]
            adopted[old["commit"]] = ModelSpec(source.name, family, source)
        return adopted

    def adopt_vectors(
        self,
        models: Mapping[str, ModelSpec],
        options: Iterable[Options],
        views: Iterable[View],
        new_keys: Mapping[str, str],
    ) -> set[str]:
        """Move the old store's vectors under today's names. Returns the new keys that were found.

        A text model's keys are as they were; those of a model that hears go through `new_keys`.
        """
        old_families = {family: name for name, family in _FAMILIES.items()}
        sizes, views, found = dict(self.records("sizes")), list(views), set()
        for commit, model in models.items():
            for choice in options:
                read = replace(model, options=choice)
                identity = digest(commit, (old_families[model.family], *astuple(choice)))
                if identity not in sizes:
                    continue
                RecordStore(self._store, "sizes").write({read.identity: sizes[identity]})
                for view in views:
                    old = self._store.root / "vectors" / digest(1, identity, view)
                    new = vector_store(self._store, read, view).folder
                    for shard in old.glob("[!.]*.parquet"):
                        found |= _move_shard(shard, new, new_keys if model.family.hears else None)
        return found


def _move_shard(shard: Path, folder: Path, new_keys: Mapping[str, str] | None) -> set[str]:
    folder.mkdir(parents=True, exist_ok=True)
    if new_keys is None:
        shard.rename(folder / shard.name)
        return set()
    if (table := read_verified(shard)) is None:
        return set()
    old = table["key"].to_pylist()
    if not (keys := [new_keys[key] for key in old if key in new_keys]):
        return set()
    table = table.filter([key in new_keys for key in old]).set_column(0, "key", pa.array(keys))
    with replacing(folder / shard.name) as scratch:
        pq.write_table(table, scratch, compression="none", write_page_checksum=True)
    return set(keys)
