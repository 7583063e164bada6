"""Each model's counts: from a file, a corpus, infini-gram, or the packaged table."""

import logging
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
from platformdirs import user_cache_path

from corpora.errors import InputError
from corpora.io.files import digest, suffix_of
from corpora.io.spreadsheets import write_csv
from corpora.language.counting import counts as counting
from corpora.language.counting import infinigram
from corpora.language.counting.counts import (
    COUNT_COLUMNS,
    PACKAGED_COUNTS,
    PACKAGED_WORDS,
    count_listed,
    count_phrases,
    is_counts_file,
    read_counts,
)
from corpora.language.counting.runs import count_shapes
from corpora.language.names import ENGLISH
from corpora.language.phrases import Phrase
from corpora.ledger import drop_table
from corpora.opening import open_corpus
from corpora.records import Corpus, Drop, ReadOptions, Segment
from corpora.units.patterns import Pattern
from speechprobe.engine.progress import tracked
from speechprobe.engine.store import RecordStore, Store
from speechprobe.recipes.verb_particle.construction import is_verb_and_word
from speechprobe.recipes.verb_particle.settings import CountSettings, StudySettings
from speechprobe.runs.places import without_folders
from speechprobe.settings.columns import CORPUS_ROLES

OWN_COUNTS_FROM_WORDS = 5_000_000
PACKAGED = "the packaged table (22M words, two thirds of it older fiction)"

_OWN_CORPUS = "the study's own corpus"
_COUNTING_VERSION = 3  # raise it when the same corpus would give other counts

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Counts:
    """A table of counts, and where it came from in words for the methods paragraph."""

    table: pd.DataFrame
    description: str


def default_source(corpus_words: int, pattern: Pattern) -> str:
    """The packaged table serves a small corpus, but only for the patterns that it counts."""
    is_small = corpus_words < OWN_COUNTS_FROM_WORDS
    return "packaged" if is_small and _is_packaged(pattern) else "corpus"


def flaw_in(counts: Counts, corpus_words: int, settings: StudySettings) -> str | None:
    """Why these counts support no verdict: they are a small corpus's, and nobody chose them."""
    is_chosen = settings.counts or any(model.counts for model in settings.model)
    if is_chosen or corpus_words >= OWN_COUNTS_FROM_WORDS:
        return None
    if not counts.description.startswith(_OWN_CORPUS):
        return None
    return (
        f"the counts are from a corpus of under {OWN_COUNTS_FROM_WORDS:,} words, which is too small"
        " to tell how frequent a phrase is; choose --counts"
    )


def second_source(settings: StudySettings, first: str | None) -> str | None:
    """The counts to check a verdict with. If `first` is None, only those that the user named."""
    if settings.second_counts:
        return None if settings.second_counts == "none" else settings.second_counts
    is_useful = first not in (None, "packaged") and _is_packaged(settings.construction)
    return "packaged" if is_useful else None


def check_source(source: str, settings: StudySettings, store: Store) -> None:
    """Refuse counts that cannot work, before the long steps."""
    if source == "packaged" or is_file_of_counts(source, settings):
        _read_table(source, settings)
    elif client := _infini_gram(source, settings):
        client.check()
    elif source != "corpus":
        try:
            open_corpus(source, _options(settings, store))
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
    if source == "packaged" or is_file_of_counts(source, settings):
        counts = _read_table(source, settings)
    elif source == "corpus":
        corpus, name = open_own_corpus(), _OWN_CORPUS
        counts = _counted(corpus, phrases, store, name)
    else:
        name = f"the corpus {Path(source).name}"
        corpus = open_corpus(source, _options(settings, store))
        counts = _counted(corpus, phrases, store, name)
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
    patterns = settings.constructions
    log.info("Corpus: %s", settings.corpus)
    settings.warn_of_unused_columns(CORPUS_ROLES)
    corpus = open_corpus(settings.corpus, settings.read_options()).first(settings.max_documents)
    counts = _count_patterns(lambda: tracked(corpus.entries(), "Counting"), patterns)
    if not counts.words:
        raise InputError(
            f"The corpus has no words to count ({counts.ledger.summary() or 'it is empty'})."
        )
    if settings.pattern and counts.table.empty:
        raise InputError(
            f"Nothing in the corpus has the words of {patterns[0]}. Try a looser pattern, such as"
            ' "VERB PRON [up]".'
        )
    write_csv(counts.table, out)
    summary = f"Counted {len(counts.table):,} phrases in {counts.words:,} words: {out}"
    if counts.ledger.reasons:
        dropped = out.with_name(f"{out.name.split('.')[0]}-dropped.csv")
        write_csv(drop_table(without_folders([counts.ledger], [Path(settings.corpus)])), dropped)
        summary += f"\nLeft out ({counts.ledger.summary()}): {dropped}"
    return summary


def _options(settings: StudySettings, store: Store) -> ReadOptions:
    """How another corpus is read: in the study's language, but with none of its columns."""
    language, check = settings.language, settings.check_language
    return ReadOptions(spool=store.spool, language=language, check_language=check)


def _infini_gram(source: str, settings: StudySettings) -> infinigram.InfiniGram | None:
    service, _, index = source.partition(":")
    if service != infinigram.NAME:
        return None
    if not index and settings.language != ENGLISH:
        raise InputError(
            f"infini-gram's default index is English. Name one, as in {service}:INDEX."
        )
    cache = user_cache_path("speechprobe") / service
    return infinigram.InfiniGram(cache, index or infinigram.DOLMA_INDEX, settings.infini_gram_url)


def _is_packaged(pattern: Pattern) -> bool:
    """Whether the packaged table, which has pairs of English words, counts the pattern."""
    is_pair = not pattern.tokens and [*map(len, pattern.parts)] == [1, 1, 0]
    return is_pair and pattern.language == ENGLISH and pattern.word in PACKAGED_WORDS


def _read_table(source: str, settings: StudySettings) -> Counts:
    pattern = settings.construction
    if source == "packaged":
        if not _is_packaged(pattern):
            raise InputError(
                f"The packaged counts lack {pattern}: they have only English words before a few"
                " particles. Give --counts a file, a corpus or infini-gram."
            )
        return Counts(_packaged_counts().copy(), PACKAGED)
    table = read_counts(Path(source), settings.chosen_columns)
    if not any(pattern.could_give(Phrase.parse(phrase)) for phrase in table["phrase"]):
        remedy = (
            f"--target {pattern.word}"
            if is_verb_and_word(pattern)
            else f'--pattern "{pattern.parts.bracketed}"'
        )
        raise InputError(
            f"{source} has no phrase like '{pattern.parts}'. Make it with `count {remedy}`."
        )
    return Counts(table, f"the file {Path(source).parent.name}/{Path(source).name}")


def _counted(corpus: Corpus, phrases: Collection[str], store: Store, name: str) -> Counts:
    def count() -> dict[str, object]:
        counts = count_listed(tracked(corpus.entries(), "Counting"), [*map(Phrase.parse, phrases)])
        if counts.ledger.reasons:
            log.warning("Left out of the counts: %s.", counts.ledger.summary())
        return {"words": counts.words, "rows": counts.table.to_numpy().tolist()}

    stored = RecordStore(store, "counts", _COUNTING_VERSION)
    record = stored.remember(digest(corpus.fingerprint, sorted(phrases)), count)
    table = pd.DataFrame(record["rows"], columns=COUNT_COLUMNS)
    return Counts(table, f"{name} ({record['words']:,} words)")


def _count_patterns(
    read: Callable[[], Iterable[Segment | Drop]], patterns: list[Pattern]
) -> counting.Counts:
    """Every phrase that has the words of a pattern, whatever its parts of speech."""
    if all(map(is_verb_and_word, patterns)):
        return count_phrases(read(), [str(pattern.word) for pattern in patterns])
    first, stop = patterns[0].read.start, patterns[0].read.stop
    runs = map(str.split, count_shapes(read(), [pattern.shape for pattern in patterns]).runs)
    phrases = [Phrase(*map(tuple, (run[:first], run[first:stop], run[stop:]))) for run in runs]
    return count_listed(read(), phrases)


@cache  # a study asks for them several times, and they take most of a second to read
def _packaged_counts() -> pd.DataFrame:
    return read_counts(PACKAGED_COUNTS)
