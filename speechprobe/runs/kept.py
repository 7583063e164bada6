"""`kept/`: the results that a run's tables are made from. Unlike the store, it is no cache."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from corpora.io.files import digest, digest_bytes, replacing
from corpora.io.tables.parquet import read_verified
from corpora.ledger import Ledger
from corpora.records import Drop

log = logging.getLogger(__name__)


@dataclass
class Kept:
    """Tables with a few facts each, named by a hash of what determines them.

    That hash is the one rule of staleness. A slot, such as one model's logits, lists the keys that
    are its latest; writing a table changes nothing until a slot names it and the run is saved.
    """

    folder: Path
    slots: dict[str, list[str]] = field(default_factory=dict)
    _facts: dict[str, dict[str, Any] | None] = field(default_factory=dict)

    def write(self, key: str, table: pd.DataFrame, facts: dict[str, Any]) -> str:
        arrow = pa.Table.from_pandas(table, preserve_index=False)
        described = arrow.replace_schema_metadata({"facts": json.dumps(facts)})
        with replacing(self._path(key)) as scratch:
            pq.write_table(described, scratch, compression="zstd", write_page_checksum=True)
        self._facts.pop(key, None)
        return key

    def put(self, slot: str, table: pd.DataFrame, facts: dict[str, Any]) -> None:
        """Fill a slot with one table, named by its own content."""
        self.slots[slot] = [self.write(digest(table_digest(table), facts), table, facts)]

    def facts(self, key: str) -> dict[str, Any] | None:
        """The facts that were written with a table, or None if it is missing or damaged."""
        if key not in self._facts:
            self._facts[key] = self._verified_facts(self._path(key))
        return self._facts[key]

    def table(self, key: str) -> pd.DataFrame:
        table: pd.DataFrame = pq.read_table(self._path(key)).to_pandas()
        return table

    def get(self, slot: str) -> tuple[pd.DataFrame, dict[str, Any]] | None:
        """The table and facts that `put` left in a slot."""
        for key in self.slots.get(slot, ()):
            if (facts := self.facts(key)) is not None:
                return self.table(key), facts
        return None

    def put_ledgers(self, slot: str, ledgers: Sequence[Ledger]) -> None:
        rows = [
            (number, drop.id, drop.reason, drop.detail)
            for number, ledger in enumerate(ledgers)
            for drop in ledger.listed
        ]
        totals = [(one.step, one.unit, one.kept, one.reasons) for one in ledgers]
        self.put(
            slot,
            pd.DataFrame(rows, columns=["ledger", "id", "reason", "detail"]),
            {"totals": totals},
        )

    def get_ledgers(self, slot: str) -> list[Ledger]:
        table, facts = self.get(slot) or (pd.DataFrame(), {"totals": []})
        ledgers = [
            Ledger(step, unit, kept, [], Counter(reasons))
            for step, unit, kept, reasons in facts["totals"]
        ]
        for number, *drop in table.to_numpy(object).tolist():  # far quicker than `itertuples`
            ledgers[number].listed.append(Drop(*drop))
        return ledgers

    def prune(self) -> None:
        """Delete the tables that no slot names. One named KEY.NAME goes with the table KEY."""
        named = {key for keys in self.slots.values() for key in keys}
        for path in list(self.folder.glob("[!.]*.parquet")):
            if path.name.partition(".")[0] not in named:
                path.unlink()

    def _path(self, key: str) -> Path:
        return self.folder / f"{Path(key).name}.parquet"

    @staticmethod
    def _verified_facts(path: Path) -> dict[str, Any] | None:
        if not path.exists():
            return None
        if (table := read_verified(path)) is not None:
            with suppress(ValueError):  # the facts have no checksum
                return dict(json.loads(table.schema.metadata[b"facts"]))
        log.warning("%s is damaged, and its results count as missing.", path)
        return None


def table_digest(table: pd.DataFrame) -> str:
    hashes = pd.util.hash_pandas_object(table).to_numpy()
    return digest(list(table.columns), digest_bytes(hashes.tobytes()))
