"""Phrase and verb counts: untagged, case-folded, and both made in the same pass."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from corpora.errors import InputError
from corpora.io.numbers import read_numbers
from corpora.io.tables import columns_of, first_line_where, read_table
from corpora.language.sentences import unwrap
from corpora.language.words import WORD, fold, occurrences
from corpora.ledger import Ledger
from corpora.parallel import map_on_cores
from corpora.records import Drop, Segment

COUNT_COLUMNS = ["phrase", "phrase_count", "verb_count"]
PACKAGED_COUNTS = Path(__file__).parents[1] / "data" / "counts.csv.gz"
PARTICLES = (
    *("up", "out", "off", "down", "in", "on"),
    *("over", "back", "away", "around", "through", "along"),
)

_NEEDED = dict.fromkeys(COUNT_COLUMNS, ())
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


def is_counts_file(path: Path) -> bool:
    """Whether a table has counts in it, as opposed to text to be counted."""
    return bool({"phrase", "phrase_count", "verb_count"} & set(columns_of(path, _NEEDED)))


def read_counts(path: Path) -> pd.DataFrame:
    cells = read_table(path, _NEEDED)
    table = pd.DataFrame(
        {
            "phrase": normalise_phrases(cells["phrase"]),
            "phrase_count": read_numbers(cells["phrase_count"], path, whole=True),
            "verb_count": read_numbers(cells["verb_count"], path, whole=True),
        }
    ).drop_duplicates()
    if (repeated := table["phrase"].duplicated()).any():
        line = first_line_where(repeated)
        raise InputError(
            f"{path}, line {line}: '{table['phrase'][line]}' is listed again with other counts. "
            "Keep one row for each phrase; letter case is ignored."
        )
    return table.reset_index(drop=True)


def normalise_phrases(phrases: pd.Series) -> pd.Series:
    """Folded and with single spaces, as tagging spells them."""
    return phrases.map({phrase: " ".join(fold(phrase).split()) for phrase in phrases.unique()})
