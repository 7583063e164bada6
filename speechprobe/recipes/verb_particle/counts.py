"""Each model's counts: from a file, a corpus, infini-gram, or the packaged table."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from platformdirs import user_cache_path

from corpora.errors import InputError
from corpora.io.files import digest, suffix_of
from corpora.io.spreadsheets import write_csv
from corpora.language import infinigram
from corpora.language.counts import (
    COUNT_COLUMNS,
    PACKAGED_COUNTS,
    PACKAGED_WORDS,
    count_phrases,
    is_counts_file,
    read_counts,
)
from corpora.ledger import drop_table
from corpora.opening import open_corpus
from corpora.records import Corpus, ReadOptions
from speechprobe.engine.progress import tracked
from speechprobe.engine.store import RecordStore, Store
from speechprobe.recipes.verb_particle.settings import CountSettings, StudySettings
from speechprobe.runs.places import without_folders

OWN_COUNTS_FROM_WORDS = 5_000_000
PACKAGED = "the packaged table (22M words, two thirds of it older fiction)"

_COUNTING_VERSION = 2  # raise it when the same corpus would give other counts

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Counts:
    """`description` says where they came from, for the methods paragraph."""

    table: pd.DataFrame
    description: str


def default_source(corpus_words: int) -> str:
    return "corpus" if corpus_words >= OWN_COUNTS_FROM_WORDS else "packaged"


def second_source(settings: StudySettings, first: str | None) -> str | None:
    """`first` is None for counts that need no second opinion unless the user asks for one."""
    if settings.second_counts:
        return None if settings.second_counts == "none" else settings.second_counts
    is_useful = first not in (None, "packaged") and settings.target in PACKAGED_WORDS
    return "packaged" if is_useful else None


def check_source(source: str, settings: StudySettings, store: Store) -> None:
    """Refuse counts that cannot work, before the long steps."""
    if source == "packaged" or is_file_of_counts(source, settings):
        _read_table(source, settings)
    elif client := _infini_gram(source, settings):
        client.check()
    elif source != "corpus":
        try:
            open_corpus(source, ReadOptions(spool=store.spool))
        except InputError as error:
            raise InputError(
                f"--counts takes a counts file, a corpus or infini-gram. {error}"
            ) from error


def load_counts(
    source: str,
    phrases: Collection[str],
    settings: StudySettings,
    store: Store,
    open_own_corpus: Callable[[], Corpus],
) -> Counts:
    """The counts of `phrases`, as far as the source has them."""
    if client := _infini_gram(source, settings):
        table = client.counts(tracked(sorted(phrases), "Asking infini-gram", len(phrases)))
        return Counts(table, f"infini-gram's index {client.index}")
    words = sorted({settings.target, *(phrase.split()[-1] for phrase in phrases)})
    if source == "packaged" or is_file_of_counts(source, settings):
        counts = _read_table(source, settings)
    elif source == "corpus":
        corpus, name = open_own_corpus(), "the study's own corpus"
        counts = _counted(corpus, words, store, name)
    else:
        name = f"the corpus {Path(source).name}"
        corpus = open_corpus(source, ReadOptions(spool=store.spool))
        counts = _counted(corpus, words, store, name)
    wanted = counts.table[counts.table["phrase"].isin(phrases)]
    return Counts(wanted.reset_index(drop=True), counts.description)


def is_file_of_counts(source: str, settings: StudySettings) -> bool:
    return is_counts_file(Path(source), settings.chosen_columns)


def write_counts(settings: CountSettings) -> str:
    """The `count` command. Returns a summary."""
    if settings.corpus is None or settings.out is None or suffix_of(Path(settings.out)) != ".csv":
        raise InputError(
            "Give the corpus and a .csv file to write, as in `count --corpus TEXT --out"
            " counts.csv`."
        )
    out = Path(settings.out)
    if out.resolve() == Path(settings.corpus):
        raise InputError(f"{out} is the corpus itself. Choose another --out.")
    log.info("Corpus: %s", settings.corpus)
    corpus = open_corpus(settings.corpus, settings.read_options())
    entries = tracked(corpus.first(settings.max_documents).entries(), "Counting")
    counts = count_phrases(entries, list(dict.fromkeys(settings.target)))
    if not counts.words:
        raise InputError(
            f"The corpus has no words to count ({counts.ledger.summary() or 'it is empty'})."
        )
    write_csv(counts.table, out)
    summary = f"Counted {len(counts.table):,} phrases in {counts.words:,} words: {out}"
    if counts.ledger.reasons:
        dropped = out.with_name(f"{out.name.split('.')[0]}-dropped.csv")
        write_csv(drop_table(without_folders([counts.ledger], [Path(settings.corpus)])), dropped)
        summary += f"\nLeft out ({counts.ledger.summary()}): {dropped}"
    return summary


def _infini_gram(source: str, settings: StudySettings) -> infinigram.InfiniGram | None:
    service, _, index = source.partition(":")
    if service != infinigram.NAME:
        return None
    cache = user_cache_path("speechprobe") / service
    return infinigram.InfiniGram(cache, index or infinigram.DOLMA_INDEX, settings.infini_gram_url)


def _read_table(source: str, settings: StudySettings) -> Counts:
    target = settings.target
    if source == "packaged":
        if target not in PACKAGED_WORDS:
            raise InputError(
                f"The packaged counts lack '{target}'. Give --counts a file, a corpus or"
                " infini-gram."
            )
        return Counts(read_counts(PACKAGED_COUNTS), PACKAGED)
    table = read_counts(Path(source), settings.chosen_columns)
    if not table["phrase"].str.endswith(f" {target}").any():
        raise InputError(
            f"{source} has no phrase like 'verb {target}'. Make it with `count --target {target}`."
        )
    return Counts(table, f"the file {Path(source).parent.name}/{Path(source).name}")


def _counted(corpus: Corpus, targets: list[str], store: Store, name: str) -> Counts:
    def count() -> dict[str, object]:
        counts = count_phrases(tracked(corpus.entries(), "Counting"), targets)
        if counts.ledger.reasons:
            log.warning("Left out of the counts: %s.", counts.ledger.summary())
        return {"words": counts.words, "rows": counts.table.to_numpy().tolist()}

    stored = RecordStore(store, "counts", _COUNTING_VERSION)
    record = stored.remember(digest(corpus.fingerprint, targets), count)
    table = pd.DataFrame(record["rows"], columns=COUNT_COLUMNS)
    return Counts(table, f"{name} ({record['words']:,} words)")
