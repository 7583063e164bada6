"""JSON objects as the rows of a table."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path

import pandas as pd

from corpora.io.files import json_records
from corpora.io.tables.rows import TEXT, Header
from corpora.records import Drop

JSON_SUFFIXES = frozenset({".jsonl", ".ndjson", ".json"})


def json_header(path: Path, lines: int | None = None) -> Header:
    """Any object may bring a new field, so all are read, or else the first `lines`."""
    rows, broken = {}, []
    with closing(json_records(path)) as records:
        for record in islice(records, lines):
            if isinstance(record, Drop):
                broken.append(record)
            else:
                rows[record[0]] = plain_fields(record[1])
    frame = pd.DataFrame(list(rows.values()), list(rows), dtype=TEXT).fillna("")

    def chunks(size: int) -> Iterator[pd.DataFrame]:
        return (frame.iloc[first : first + size] for first in range(0, len(frame), size))

    return Header(list(frame.columns), chunks, broken=tuple(broken))


def plain_fields(record: Mapping[str, object]) -> dict[str, str]:
    """The fields that hold one value, as text. `{"audio": {"path": ...}}` gives `audio.path`."""
    fields = {}
    for name, value in record.items():
        inner = value.items() if isinstance(value, dict) else [("", value)]
        for part, cell in inner:
            if isinstance(cell, str | int | float):
                fields[f"{name}.{part}" if part else name] = str(cell).strip()
    return fields
