"""Phrase and verb counts: untagged, case-folded, and both made in the same pass."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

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
from corpora.language.particles import PARTICLES, PLACEBOS
from corpora.language.words import WORD, fold, occurrences
from corpora.language.wrapping import unwrap
from corpora.ledger import Ledger
from corpora.parallel import map_on_cores
from corpora.records import Drop, Segment

COUNT_COLUMNS = ["phrase", "phrase_count", "verb_count"]
PACKAGED_COUNTS = Path(__file__).parents[1] / "data" / "counts.csv.gz"
PACKAGED_WORDS = (*PARTICLES, *PLACEBOS)

_NEEDED = {
    "phrase": ("bigram", "ngram"),
    "phrase_count": (
        *("phrase_freq", "phrase_frequency", "bigram_count", "bigram_freq"),
        *("count", "freq", "frequency"),
    ),
    "verb_count": ("verb_freq", "verb_frequency"),
}
_COUNTED_PHRASE = re.compile(r'(?:^|[\t,;|])"?\w+ \w+"?(?:[\t,;|] ?\d[\d.]*){1,9}\s*$')
_BATCH_CHARACTERS = 4_000_000


@dataclass(frozen=True)
class Counts:
    table: pd.DataFrame
    words: int
    ledger: Ledger


def count_phrases(entries: Iterable[Segment | Drop], targets: Sequence[str]) -> Counts:
    """Count every word that comes directly before a target, with it and in all."""
    ledger = Ledger("count", "documents")
    words: Counter[str] = Counter()
    phrases: Counter[str] = Counter()
    for batch in map_on_cores(partial(_count_batch, targets=targets), _batches(entries, ledger)):
        words.update(batch[0])
        phrases.update(batch[1])
    rows = [(phrase, count, words[phrase.split()[0]]) for phrase, count in sorted(phrases.items())]
    return Counts(pd.DataFrame(rows, columns=COUNT_COLUMNS), words.total(), ledger)


def _batches(entries: Iterable[Segment | Drop], ledger: Ledger) -> Iterator[list[str]]:
    batch, size = [], 0
    for entry in entries:
        if isinstance(entry, Drop):
            ledger.drop(entry)
            continue
        ledger.kept += 1
        batch.append(entry.text)
        size += len(entry.text)
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def _count_batch(texts: list[str], targets: Sequence[str]) -> tuple[dict[str, int], Counter[str]]:
    text = "\n".join(fold(unwrap(text)) for text in texts)
    words: dict[str, int] = defaultdict(int)
    # No word spans white space, so the slow pattern need only see each distinct chunk once.
    chunks = pc.value_counts(
        pc.ascii_split_whitespace(pa.array([text], pa.large_string())).flatten()
    )
    for chunk, count in zip(*(column.to_pylist() for column in chunks.flatten()), strict=True):
        for word in (chunk,) if chunk.isalpha() else WORD.findall(chunk):
            words[word] += count
    phrases = Counter(
        f"{text[slice(*before)]} {target}"
        for target in targets
        for _, before in occurrences(text, target)
        if before
    )
    return words, phrases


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
    return phrases.map({phrase: " ".join(fold(phrase).split()) for phrase in phrases.unique()})
