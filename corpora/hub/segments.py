"""A data set's rows as segments. Transcripts come first, and audio only when it is asked for."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from platformdirs import user_cache_path

from corpora.hub.columns import attribute_names, choose_columns, class_names, plain_columns
from corpora.hub.rows import Rows
from corpora.io.files import digest, digest_bytes, replacing
from corpora.io.tables import describe_roles
from corpora.language.transcripts import row_utterances
from corpora.records import AudioSpan, Corpus, Entries, ReadOptions, Segment
from corpora.text.documents import document

_ROWS_THAT_JUDGE_AN_ID = 1_000

# The path of each clip, by the numbers of its file and its row.
_Paths = dict[int, dict[int, str]]

log = logging.getLogger(__name__)


def corpus_of(rows: Rows, name: str, identity: str, options: ReadOptions) -> Corpus:
    """The rows as a speech or text corpus. `identity` changes whenever they might."""
    roles = choose_columns(rows.schema, name, options.chosen)
    columns = [c for c in plain_columns(rows.schema) if c in roles.values() or c not in rows.bulky]
    if "audio" not in roles:
        read = partial(_documents, rows, name, roles, columns)
        return Corpus("text data set", False, digest(identity, roles), read, roles=(*roles,))
    home = options.spool or user_cache_path("speechprobe") / "audio"
    folder, is_id_chosen = home / identity / digest(roles["audio"]), "id" in options.chosen
    speech = _Speech(rows, name, roles, columns, is_id_chosen, folder, options.language)
    return Corpus(
        "audio data set",
        True,
        digest(roles, is_id_chosen, folder),
        speech.entries,
        speech.fetch_audio,
        download_size=speech.download_size,
        roles=(*roles,),
    )


def _documents(rows: Rows, name: str, roles: dict[str, str], columns: list[str]) -> Entries:
    log.info(describe_roles(name, roles))
    labels, others = class_names(rows.schema), attribute_names(columns, roles)
    for _, table in rows.texts(columns):
        for row in table.to_pylist():
            _name_classes(row, labels)
            attributes = {new: row[column] for column, new in others.items()}
            yield document(row[roles["text"]], row.get(roles.get("id")), attributes)


def _name_classes(row: dict[str, str], labels: dict[str, dict[str, str]]) -> None:
    for column in labels.keys() & row.keys():
        row[column] = labels[column].get(row[column], row[column])


class _Batch(NamedTuple):
    """Rows of one file, from its row number `first`."""

    file: int
    first: int
    ids: list[str]
    table: pa.Table


@dataclass(frozen=True)
class _Speech:
    rows: Rows
    name: str
    roles: dict[str, str]
    columns: list[str]
    is_id_chosen: bool
    folder: Path
    language: str

    def entries(self) -> Entries:
        roles, batches = self._read()
        log.info(describe_roles(self.name, roles))
        labels, others = class_names(self.rows.schema), attribute_names(self.columns, roles)
        for batch in batches:
            for id, row in zip(batch.ids, batch.table.to_pylist(), strict=True):
                # The audio is already cut. A row's times refer to the original recording.
                span = AudioSpan(self._path(id, row))
                _name_classes(row, labels)
                recording, speaker = row.get(roles.get("recording")), row.get(roles.get("speaker"))
                attributes = {new: row[column] for column, new in others.items()}
                text = row[roles["text"]]
                for entry in row_utterances(
                    id, recording or id, text, span, speaker, language=self.language
                ):
                    if isinstance(entry, Segment):
                        entry = replace(entry, attributes=attributes)
                    yield entry

    def fetch_audio(self, segments: Collection[Segment], spare: Collection[Segment] = ()) -> None:
        if not (needed := _missing(segments)):
            return
        paths = self._locate(needed | _missing(spare))
        wanted = {file: [r for r in rows if rows[r] in needed] for file, rows in paths.items()}
        wanted = {file: rows for file, rows in wanted.items() if rows}
        for file, row, data in self.rows.clips(self.roles["audio"], wanted, paths):
            with replacing(Path(paths[file][row])) as scratch:
                scratch.write_bytes(data)

    def download_size(self, segments: Collection[Segment]) -> int:
        needed = _missing(segments)
        return self.rows.download_size(self.roles["audio"], self._locate(needed)) if needed else 0

    def _path(self, id: str, row: dict[str, str]) -> str:
        """The id finds the row again. Its cells keep apart two rows that have the same id."""
        cells = "\0".join(row.values())
        return (
            f"{self.folder}{os.sep}{digest_bytes(id.encode())}-{digest_bytes(cells.encode())[:8]}"
        )

    def _locate(self, paths: Collection[str]) -> _Paths:
        unfound, hashes = set(paths), {Path(path).name.partition("-")[0] for path in paths}
        found: _Paths = defaultdict(dict)
        for file, first, ids, table in self._read()[1]:
            for index in (i for i, id in enumerate(ids) if digest_bytes(id.encode()) in hashes):
                if (
                    path := self._path(ids[index], table.slice(index, 1).to_pylist()[0])
                ) in unfound:
                    unfound.remove(path)
                    found[file][first + index] = path
            if not unfound:
                break
        return dict(found)

    def _read(self) -> tuple[dict[str, str], Iterator[_Batch]]:
        """The roles that the first rows bear out, and all the rows but for their audio."""
        tables, head = self.rows.texts(self.columns), []
        sample: list[dict[str, str]] = []
        for file, table in tables:
            head.append((file, table))
            sample += table.slice(0, _ROWS_THAT_JUDGE_AN_ID - len(sample)).to_pylist()
            if len(sample) == _ROWS_THAT_JUDGE_AN_ID:
                break
        roles = dict(self.roles)
        if "id" in roles and not (self.is_id_chosen or _tells_apart(sample, roles["id"])):
            del roles["id"]
        return roles, _batches(chain(head, tables), roles.get("id"))


def _missing(segments: Collection[Segment]) -> set[str]:
    return {s.audio.path for s in segments if s.audio and not Path(s.audio.path).exists()}


def _tells_apart(rows: list[dict[str, str]], column: str) -> bool:
    """Common Voice's `segment` names a sub-corpus, and FLEURS's `id` a sentence that many read."""
    names = {row[column] for row in rows}
    return "" not in names and len(names) == len({tuple(row.values()) for row in rows})


def _batches(tables: Iterator[tuple[int, pa.Table]], id_column: str | None) -> Iterator[_Batch]:
    """A row with no id is named by its number."""
    seen: Counter[int] = Counter()
    for file, table in tables:
        names = table[id_column].to_pylist() if id_column else [""] * len(table)
        ids = [name or f"row-{number:08d}" for number, name in enumerate(names, seen.total())]
        yield _Batch(file, seen[file], ids, table)
        seen[file] += len(table)
