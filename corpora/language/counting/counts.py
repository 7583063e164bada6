"""The two counts of a phrase: the whole of it, and its words before the bracket (its verb)."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.io.files import head_of, suffix_of
from corpora.io.numbers import read_numbers
from corpora.io.tables import (
    NO_CHOICE,
    TABLE_SUFFIXES,
    Chosen,
    columns_of,
    find_column,
    first_line_where,
    read_table,
)
from corpora.language.counting.runs import Tally, count_runs, count_shapes
from corpora.language.particles import PARTICLES, PLACEBOS
from corpora.language.phrases import Phrase, Words
from corpora.language.words import fold
from corpora.ledger import Ledger
from corpora.records import Drop, Segment

COUNT_COLUMNS = ["phrase", "phrase_count", "verb_count"]
PACKAGED_COUNTS = Path(__file__).parents[2] / "data" / "counts.csv.gz"
PACKAGED_WORDS = (*PARTICLES, *PLACEBOS)

_NEEDED = {
    "phrase": ("bigram", "ngram"),
    "phrase_count": (
        *("phrase_freq", "phrase_frequency", "bigram_count", "bigram_freq"),
        *("count", "freq", "frequency"),
    ),
    "verb_count": ("verb_freq", "verb_frequency", "before_count", "context_count"),
}
_COUNTED_PHRASE = re.compile(
    r'(?:^|[\t,;|])"?\w+(?: \[?\w+\]?){1,4}"?(?:[\t,;|] ?\d[\d.]*){1,9}\s*$'
)


@dataclass(frozen=True)
class Counts:
    table: pd.DataFrame
    words: int
    ledger: Ledger


def count_phrases(entries: Iterable[Segment | Drop], targets: Sequence[str]) -> Counts:
    """Count every word that comes directly before a target, with it and in all, in one pass."""
    tally = count_shapes(entries, [(None,), (None, frozenset(targets))])
    return _counts_of([Phrase.parse(run) for run in tally.runs if " " in run], tally)


def count_listed(entries: Iterable[Segment | Drop], phrases: Collection[Phrase]) -> Counts:
    """Count each phrase, and its words before the bracket. One that never occurs gets no row."""
    wanted = {run for phrase in phrases for run in (phrase.words, phrase.before)}
    return _counts_of(phrases, count_runs(entries, wanted))


def _counts_of(phrases: Iterable[Phrase], tally: Tally) -> Counts:
    """With no word before the bracket, the second count is that of all words."""

    def count(words: Words) -> int:
        return tally.runs[" ".join(words)] if words else tally.words

    rows = [(str(p), count(p.words), count(p.before)) for p in phrases if count(p.words)]
    return Counts(pd.DataFrame(sorted(rows), columns=COUNT_COLUMNS), tally.words, tally.ledger)


def is_counts_file(path: Path, chosen: Chosen = NO_CHOICE) -> bool:
    """Whether a file has counts in it, as opposed to text to be counted."""
    if not path.is_file() or suffix_of(path) not in {*TABLE_SUFFIXES, ".txt"}:
        return False
    names = columns_of(path, _NEEDED, chosen)
    found = [find_column(names, [chosen.get(r, r), *others]) for r, others in _NEEDED.items()]
    if suffix_of(path) != ".txt":
        return bool(found[0] or found[2] or "phrase_count" in names)
    # Counts under unknown headings must be refused, and not be counted as if they were prose.
    lines = [line for line in head_of(path).split("\n") if line.strip()]
    return all(found) or 2 * sum(bool(_COUNTED_PHRASE.search(x)) for x in lines) >= len(lines) > 0


def read_counts(path: Path, chosen: Chosen = NO_CHOICE) -> pd.DataFrame:
    cells = read_table(path, _NEEDED, chosen=chosen)
    table = pd.DataFrame(
        {
            "phrase": normalise_phrases(cells["phrase"].str.normalize("NFC")),
            "phrase_count": read_numbers(cells["phrase_count"], path, whole=True),
            "verb_count": read_numbers(cells["verb_count"], path, whole=True),
        }
    ).drop_duplicates()
    table = table[table["phrase"].str.contains(" ")]  # a row of totals names no phrase
    if (repeated := table["phrase"].duplicated()).any():
        line = first_line_where(repeated)
        twins = cells.loc[table.index[table["phrase"] == table["phrase"][line]]]
        differing = [name for name in twins if name not in _NEEDED and twins[name].nunique() > 1]
        under = f", under another '{differing[0]}'" if differing else ""
        raise InputError(
            f"{path}, line {line}: '{table['phrase'][line]}' is listed again with other counts"
            f"{under}. Keep one row for each phrase; letter case is ignored."
        )
    return table.reset_index(drop=True)


def normalise_phrases(phrases: pd.Series) -> pd.Series:
    """Folded and with single spaces, as tagging spells them."""

    def spelling(phrase: str) -> str:
        return str(Phrase.parse(phrase)) if "[" in phrase else " ".join(phrase.split())

    return phrases.map({phrase: spelling(fold(phrase)) for phrase in phrases.unique()})
