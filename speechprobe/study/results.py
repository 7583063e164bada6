"""The logits of each probing pass, kept so that later commands add to them."""

import json
import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from corpora.io.clock import to_samples
from corpora.io.files import digest, replacing
from corpora.items import Item
from speechprobe.backend.keys import NONE, Key
from speechprobe.study.aligning import Study

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    """One set of vectors, probed. Controls that reuse those vectors are stored with it.

    `basis` identifies the trained model as it was read; twins and variants count only beside a
    result with the same basis. `items` and `inputs` are hashes of what the result was made from.
    """

    key: Key
    slot: str
    basis: str
    items: str
    inputs: str
    probes: list[dict[str, Any]]
    dropped: dict[str, str]
    facts: dict[str, Any]

    def path(self, store: Path) -> Path:
        return store / "results" / f"{self.slot}.parquet"

    def save(self, store: Path, logits: pd.DataFrame) -> None:
        table = pa.Table.from_pandas(logits, preserve_index=False)
        with replacing(self.path(store)) as scratch:
            described = table.replace_schema_metadata({"result": json.dumps(asdict(self))})
            pq.write_table(described, scratch, write_page_checksum=True)

    def logits(self, store: Path) -> Iterator[tuple[Key, pd.DataFrame]]:
        """`item, layer, logit` for each key, the result's own first."""
        for control, seed in dict.fromkeys(
            (probe["control"], probe["seed"]) for probe in self.probes
        ):
            own = [("control", "=", control), ("seed", "=", seed)]
            table = pq.read_table(self.path(store), columns=["item", "layer", "logit"], filters=own)
            yield self.key._replace(control=control, seed=seed), table.to_pandas()


def items_of(study: Study, experiment: str) -> list[Item]:
    return [item for item in study.items if item.experiment in ("standalone", experiment)]


def items_digest(study: Study, experiment: str) -> str:
    def describe(item: Item) -> tuple[object, ...]:
        word = study.time_of(item)
        heard = word and (
            study.timings[item.segment.id].audio_stamp,
            to_samples(word.start),
            to_samples(word.end),
        )
        return item.id, item.split, item.role, item.segment.text, heard

    return digest([describe(item) for item in items_of(study, experiment)])


def stored_results(store: Path) -> dict[str, Result]:
    results = {}
    for path in sorted((store / "results").glob("[!.]*.parquet")):
        try:
            pq.read_table(path, page_checksum_verification=True)
            record = json.loads(pq.read_schema(path).metadata[b"result"])
        except (pa.ArrowInvalid, OSError):
            log.warning(
                "The results in %s are damaged, and are left out until they are probed again.", path
            )
            continue
        results[record["slot"]] = Result(**{**record, "key": Key(*record["key"])})
    return results


def current_results(store: Path, study: Study, seed: int) -> tuple[list[Result], list[Key]]:
    """The results that were made from today's items, and the main keys of those that were not."""
    stored = list(stored_results(store).values())
    digests = {
        experiment: items_digest(study, experiment)
        for experiment in {r.key.experiment for r in stored}
    }
    fresh = [
        r for r in stored if r.items == digests[r.key.experiment] and r.facts["study_seed"] == seed
    ]
    bases = {(r.key[:4], r.basis) for r in fresh if r.key.is_main}
    heard = {r.key.experiment for r in fresh if r.key.is_main and r.key.component != "text"}
    # By key, since a model may have been named both with and without its commit.
    current = {
        r.key: r
        for r in fresh
        if (r.key[:4], r.basis) in bases
        or (r.key.control == "acoustic" and r.key.experiment in heard)
    }
    outdated = [r.key for r in stored if r.key.is_main and r not in fresh]
    return sorted(current.values(), key=_reading_order), outdated


def _reading_order(result: Result) -> tuple[object, ...]:
    key = result.key
    return (
        key.control == "acoustic",
        key.component == "text",
        result.facts["parameters"],
        key.model,
        result.facts["tokens_seen"] or 0,
        key.revision,
        key.component != "encoder",
        key.experiment,
        key.control != NONE,
        key.seed,
        result.facts["variant_order"],
    )
