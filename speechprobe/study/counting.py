"""Each model's counts: from a file, a corpus, infini-gram, or the packaged table."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from platformdirs import user_cache_path

from corpora.errors import InputError
from corpora.io.files import digest, suffix_of
from corpora.language import infinigram
from corpora.language.counts import (
    COUNT_COLUMNS,
    PACKAGED_COUNTS,
    PARTICLES,
    count_phrases,
    is_counts_file,
    read_counts,
)
from corpora.opening import open_corpus
from corpora.records import Entries
from corpora.text.documents import TABLE_SUFFIXES
from speechprobe.backend.store import RecordStore
from speechprobe.study.progress import tracked
from speechprobe.study.results import Result
from speechprobe.study.run import Run

OWN_COUNTS_FROM_WORDS = 5_000_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CountSource:
    table: pd.DataFrame
    description: str


def source_for(run: Run, result: Result | None, corpus_words: int) -> str:
    """The model's own setting, the study's, its training corpus, then the default."""
    own = run.folder.model_counts.get(result.key.model) if result else None
    training = result.facts["training_counts"] if result else None
    default = "corpus" if corpus_words >= OWN_COUNTS_FROM_WORDS else "packaged"
    return own or run.settings.counts or training or default


def check_counts(run: Run, corpus_words: int | None = None) -> None:
    """Refuse counts that cannot work, before the long steps. The default depends on size."""
    sources = {run.settings.counts, *(model.counts for model in run.settings.model)} - {None}
    if corpus_words is not None and not sources:
        sources = {s.training_counts or source_for(run, None, corpus_words) for s in run.subjects}
    for source in map(str, sources):
        if source == "packaged" or _is_file_of_counts(source):
            load_counts(run, source, ())
        elif source != "corpus" and source.partition(":")[0] != infinigram.NAME:
            try:
                open_corpus(source)
            except InputError as error:
                raise InputError(
                    f"--counts takes a counts file, a corpus or infini-gram. {error}"
                ) from error


def load_counts(run: Run, source: str, phrases: Collection[str]) -> CountSource:
    target = run.settings.target
    service, _, index = source.partition(":")
    if service == infinigram.NAME:
        index = index or infinigram.DOLMA_INDEX
        client = infinigram.InfiniGram(
            user_cache_path("speechprobe") / service, index, run.settings.infini_gram_url
        )
        table = client.counts(tracked(sorted(phrases), "Asking infini-gram", len(phrases)))
        return CountSource(table, f"infini-gram's index {index}")
    if source == "packaged":
        if target not in PARTICLES:
            raise InputError(
                f"The packaged counts lack '{target}'. Give --counts a file, a corpus or"
                " infini-gram."
            )
        return CountSource(
            read_counts(PACKAGED_COUNTS),
            "the packaged table (22M words, two thirds of it older fiction)",
        )
    if source == "corpus":
        fingerprint = digest(run.corpus.fingerprint, run.settings.max_documents)
        return _counted(run, fingerprint, run.entries(), "the study's own corpus")
    if _is_file_of_counts(source):
        table = read_counts(Path(source))
        if not table["phrase"].str.endswith(f" {target}").any():
            raise InputError(
                f"{source} has no phrase like 'verb {target}'. Make it with `count --target"
                f" {target}`."
            )
        return CountSource(table, f"the file {Path(source).parent.name}/{Path(source).name}")
    corpus = open_corpus(source)
    return _counted(run, corpus.fingerprint, corpus.entries(), f"the corpus {Path(source).name}")


def _is_file_of_counts(source: str) -> bool:
    path = Path(source)
    return (
        path.is_file()
        and suffix_of(path) in TABLE_SUFFIXES | {".txt", ".xlsx"}
        and is_counts_file(path)
    )


def _counted(run: Run, fingerprint: str, entries: Entries, description: str) -> CountSource:
    def count() -> dict[str, object]:
        counts = count_phrases(tracked(entries, "Counting"), [run.settings.target])
        if counts.ledger.reasons:
            log.warning("Left out of the counts: %s.", counts.ledger.summary())
        return {"words": counts.words, "rows": counts.table.to_numpy().tolist()}

    store = RecordStore(run.folder.store, "counts")
    record = store.remember(digest(fingerprint, run.settings.target), count)
    return CountSource(
        pd.DataFrame(record["rows"], columns=COUNT_COLUMNS),
        f"{description} ({record['words']:,} words)",
    )
