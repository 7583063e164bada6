"""Data sets in any format but Parquet, which `datasets` streams from the start of each file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

import pyarrow as pa
from huggingface_hub import HfApi

from corpora.errors import InputError, first_line
from corpora.hub.columns import audio_columns
from corpora.hub.listing import Part
from corpora.hub.remote import ask
from corpora.hub.rows import Spool, Wanted, as_text
from corpora.io.files import digest
from corpora.io.patience import passing_fault, status_of

_ROWS_AT_ONCE = 64  # each may hold audio


@dataclass(frozen=True)
class StreamedRows:
    """Its numbered files are the shards of `datasets`, of which a folder of clips is one."""

    part: Part
    files: list[str]
    spool: Spool
    bulky = ()  # whole files are fetched, whichever columns are read

    @cached_property
    def schema(self) -> pa.Schema:
        def fetch() -> bytes:
            first = next(self._tables(0), None)
            if first is None:
                raise InputError(f"The first file of '{self.part.name}' has no rows.")
            features = self._dataset.features
            return bytes((features.arrow_schema if features else first.schema).serialize())

        return pa.ipc.read_schema(pa.py_buffer(self.spool.data("schema", fetch)))

    def texts(self, columns: Sequence[str]) -> Iterator[tuple[int, pa.Table]]:
        for file in range(int(self.spool.data("shards", lambda: b"%d" % self._dataset.num_shards))):
            fetch = partial(self._text_of, file, columns)
            for table in self.spool.texts(digest(file, columns), columns, fetch):
                yield file, table

    def clips(self, column: str, wanted: Wanted, spare: Wanted) -> Iterator[tuple[int, int, bytes]]:
        for file in sorted(wanted):
            rows = {*wanted[file], *spare.get(file, ())}
            cells = (cell for table in self._tables(file) for cell in table[column])
            for row, cell in enumerate(islice(cells, max(rows) + 1)):
                if row in rows:
                    read = partial(self._audio_in, cell.as_py() or {})
                    yield file, row, ask(self.part.name, read)

    def download_size(self, column: str, wanted: Wanted) -> int:
        if not wanted:
            return 0
        name, commit = self.part.name, self.part.commit
        tree = partial(HfApi().list_repo_tree, recursive=True, repo_type="dataset")
        listed = ask(name, lambda: list(tree(name, revision=commit)))
        sizes = {file.path: getattr(file, "size", 0) for file in listed}
        is_one_each = self._dataset.num_shards == len(self.files)
        files = [self.files[file] for file in wanted] if is_one_each else self.files
        return sum(sizes.get(file, 0) for file in files)

    @cached_property
    def _dataset(self) -> Any:
        def stream() -> Any:
            with self._explaining():
                builder = self.part.builder()
                builder.config.decode_num_threads = 0  # or it fetches and decodes every clip
                return builder.as_streaming_dataset(self.part.split)

        return ask(self.part.name, stream)

    def _text_of(self, file: int, columns: Sequence[str]) -> Iterator[pa.Table]:
        return (as_text(table, columns) for table in self._tables(file))

    def _tables(self, file: int) -> Iterator[pa.Table]:
        """After an outage the file is opened again, and read up to where it broke off."""
        shard = self._dataset.shard(self._dataset.num_shards, file)
        opened: list[Iterator[pa.Table]] = []
        done = 0

        def advance() -> pa.Table | None:
            tables = opened.pop() if opened else islice(_undecoded(shard), done, None)
            with self._explaining():
                table = next(tables, None)
            opened.append(tables)
            return table

        while (table := ask(self.part.name, advance)) is not None:
            done += 1
            yield table

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, OSError, EOFError, ImportError) as error:
            if passing_fault(error) or status_of(error):
                raise
            self.part.check_hub()
            raise InputError(
                f"Could not read the data set '{self.part.name}' ({first_line(error)}). "
                "Download its files and give their folder."
            ) from error

    def _audio_in(self, cell: dict[str, Any]) -> bytes:
        """A cell may only name its audio, which must then be one of the data set's own files."""
        from datasets.utils.file_utils import xopen

        outermost = str(cell.get("path")).rpartition("::")[2]  # as in zip://a.wav::hf://...
        if cell.get("bytes") or not outermost.startswith(f"hf://datasets/{self.part.name}@"):
            return cell.get("bytes") or b""
        try:
            with xopen(cell["path"], "rb") as stream:
                return bytes(stream.read())
        except FileNotFoundError:
            self.part.check_hub()
            return b""


def _undecoded(shard: Any) -> Iterator[pa.Table]:
    """Arrow format leaves audio as its bytes, so that no decoder is needed."""
    rows = shard.with_format("arrow")
    if not (shard.features and audio_columns(shard.features.arrow_schema)):
        yield from rows.iter(_ROWS_AT_ONCE)
        return
    # `datasets` cannot join an archive's rows itself, since their columns come in any order.
    single = rows.iter(1)
    while tables := list(islice(single, _ROWS_AT_ONCE)):
        yield pa.concat_tables(tables, promote_options="permissive")
