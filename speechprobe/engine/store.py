"""Finished work, in Parquet shards that are written whole or not at all.

A store's folder is named after the settings that its rows share, and each row's key is a hash
of its own inputs. Nothing is ever updated, so a changed input simply finds no row.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from corpora.errors import InputError
from corpora.io.files import digest, replacing
from corpora.io.tables.parquet import read_verified
from corpora.records import Drop

_VERSION = 2  # of what the keys mean

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Store:
    """A cache of costly work. It is written under `root`, and is also looked for in `lenders`."""

    root: Path
    lenders: tuple[Path, ...] = ()

    @property
    def spool(self) -> Path:
        """Where a corpus keeps what it has downloaded or unpacked."""
        return self.root / "corpora"


class Shards:
    _is_excerpt = False

    def __init__(self, store: Store, step: str, *settings: object) -> None:
        name = Path(step, digest(_VERSION, *settings))
        self.folder = store.root / name
        self._borrowed = [lender / name for lender in store.lenders]

    def __contains__(self, key: str) -> bool:
        return key in self._index

    def __getstate__(self) -> dict[str, object]:
        if self._is_excerpt:
            return vars(self)
        return {"folder": self.folder, "_borrowed": []}  # a writer needs no copy of the index

    def excerpt(self, keys: Iterable[str]) -> Self:
        """These rows alone, for another process to read without first listing all the shards."""
        part = copy(self)
        vars(part).update(_index={key: self._index[key] for key in keys}, _is_excerpt=True)
        return part

    def refresh(self) -> None:
        """See what other processes have written since the first look."""
        vars(self).pop("_index", None)

    @cached_property
    def _index(self) -> dict[str, Path]:
        index = {}
        folders = (*self._borrowed, self.folder)
        for path in (path for folder in folders for path in sorted(folder.glob("[!.]*.parquet"))):
            try:
                index.update(dict.fromkeys(_read(path, ["key"])["key"].to_pylist(), path))
            except _DamagedError:
                log.warning("The shard %s is damaged. Its work will be done again.", path)
        return index

    def _write(self, columns: Mapping[str, Sequence[Any]]) -> None:
        path = self.folder / f"{digest(columns['key'])}.parquet"
        with replacing(path) as scratch:
            pq.write_table(
                pa.table(columns),
                scratch,
                compression={name: "none" if name.isdigit() else "zstd" for name in columns},
                use_dictionary=False,
                write_statistics=False,
                write_page_checksum=True,
            )
        if "_index" in vars(self):
            self._index.update(dict.fromkeys(columns["key"], path))

    def _rows(self, keys: Iterable[str], columns: list[str]) -> Iterator[dict[str, list[Any]]]:
        """The wanted rows of one shard at a time."""
        by_shard = defaultdict(set)
        for key in keys:
            by_shard[self._index[key]].add(key)
        for path, wanted in sorted(by_shard.items()):
            table = _read(path, ["key", *columns])
            yield table.filter([key in wanted for key in table["key"].to_pylist()]).to_pydict()


class RecordStore(Shards):
    """One JSON value for each key."""

    def write(self, records: Mapping[str, Any]) -> None:
        self._write(
            {"key": list(records), "json": [json.dumps(value) for value in records.values()]}
        )

    def remember(self, key: str, compute: Callable[[], Any]) -> Any:
        """The stored value, which is computed first if there is none."""
        if key not in self:
            self.write({key: compute()})
        return self.read([key])[key]

    def read(self, keys: Iterable[str]) -> dict[str, Any]:
        return {
            key: json.loads(value)
            for rows in self._rows(keys, ["json"])
            for key, value in zip(rows["key"], rows["json"], strict=True)
        }


class VectorStore(Shards):
    """A (layer, dimension) array for each key, or the reason that it has none.

    Each layer is a column, so that a probe reads one layer without the others.
    """

    def write(self, vectors: Mapping[str, NDArray[np.float32] | Drop]) -> None:
        values = list(vectors.values())
        columns: dict[str, Sequence[Any]] = {
            "key": list(vectors),
            "reason": [value.reason if isinstance(value, Drop) else "" for value in values],
        }
        if usable := [value for value in values if not isinstance(value, Drop)]:
            layers = np.ascontiguousarray(np.stack(usable, axis=1), "<f4")
            sizes = [0 if isinstance(value, Drop) else layers[0, 0].nbytes for value in values]
            ends = pa.py_buffer(np.cumsum([0, *sizes], dtype=np.int32))
            for number, layer in enumerate(layers):
                buffers = [None, ends, pa.py_buffer(layer)]
                columns[str(number)] = pa.Array.from_buffers(pa.binary(), len(values), buffers)
        self._write(columns)

    def reasons(self, keys: Iterable[str]) -> dict[str, str]:
        """The reason for each of the keys that has no vectors."""
        return {
            key: reason
            for rows in self._rows(keys, ["reason"])
            for key, reason in zip(rows["key"], rows["reason"], strict=True)
            if reason
        }

    def stream(
        self, keys: Iterable[str], layer: int
    ) -> Iterator[tuple[list[str], NDArray[np.float32]]]:
        """One layer of one shard at a time, as (item, dimension)."""
        for rows in self._rows(keys, [str(layer)]):
            flat = np.frombuffer(b"".join(rows[str(layer)]), dtype="<f4")
            yield rows["key"], flat.reshape(len(rows["key"]), -1)

    def layer(self, keys: Sequence[str], layer: int) -> NDArray[np.float32]:
        """(item, dimension), in the order of `keys`."""
        found = {
            k: row for ks, rows in self.stream(keys, layer) for k, row in zip(ks, rows, strict=True)
        }
        return np.stack([found[key] for key in keys])


class _DamagedError(InputError):
    pass


def _read(path: Path, columns: list[str]) -> pa.Table:
    """A shard that fails its checks is removed, which makes its work missing again."""
    if (table := read_verified(path, columns)) is not None:
        return table
    path.unlink(missing_ok=True)
    raise _DamagedError(
        f"The shard {path} was damaged and has been removed. Run the command again to redo it."
    )
