"""Opening a data set by its name on the hub."""

import json
from dataclasses import astuple, replace

from huggingface_hub import HfApi
from huggingface_hub.errors import HFValidationError

from corpora.errors import InputError, first_line
from corpora.hub.listing import Part
from corpora.hub.parquet import ParquetRows
from corpora.hub.remote import HUB, TIMEOUT, HubFile, ask
from corpora.hub.rows import Rows, Spool
from corpora.hub.segments import corpus_of
from corpora.hub.streamed import StreamedRows
from corpora.io.files import digest
from corpora.io.patience import passing_fault, status_of
from corpora.records import Corpus, ReadOptions


def open_hub(name: str, options: ReadOptions) -> Corpus:
    """Open a data set. With a spool, it stays at its first commit and needs no network again."""
    spool, subset = Spool(options.spool), options.subset
    if subset and "gigaspeech" in name.lower():
        subset = subset.strip("{}").lower()  # as GigaSpeech.json spells it: {XL}
    commit = (
        options.revision or spool.data(f"{digest(name)}.commit", lambda: _latest(name)).decode()
    )
    part = Part(name, commit, subset, options.split or "train")
    identity = digest(*astuple(part))
    spool = spool.within(identity)
    listing = json.loads(
        spool.data("files.json", lambda: json.dumps(ask(name, part.listing)).encode())
    )
    rows: Rows
    if listing["is_parquet"]:
        rows = ParquetRows([HubFile(name, commit, file) for file in listing["files"]], spool)
    else:
        rows = StreamedRows(part, listing["files"], spool)
    return replace(corpus_of(rows, name, identity, options), revision=commit)


def _latest(name: str) -> bytes:
    """The name may be a mistyped path, so a machine with no network at all does not wait."""

    def commit() -> bytes:
        try:
            return str(HfApi().dataset_info(name, timeout=TIMEOUT).sha).encode()
        except Exception as error:
            is_unreachable = passing_fault(error) and not status_of(error)
            if not (is_unreachable or isinstance(error, HFValidationError)):
                raise
            raise InputError(
                f"'{name}' is neither a path nor a data set that can be reached on {HUB} "
                f"({first_line(error)}). Check the spelling and the network."
            ) from error

    return ask(name, commit)
