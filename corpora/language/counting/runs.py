"""Counting runs of words: untagged, case-folded, and with only spaces between them."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpora.errors import InputError
from corpora.language.phrases import Words
from corpora.language.words import fold, word_spans
from corpora.language.wrapping import unwrap
from corpora.ledger import Ledger
from corpora.parallel import map_on_cores
from corpora.records import Drop, Segment

Shape = tuple[frozenset[str] | None, ...]  # the words that may stand in each place; None is any

MAX_RUNS = 20_000_000  # distinct ones, held at once
_MAX_CANDIDATES = 1_000_000
_BATCH_CHARACTERS = 4_000_000
_BREAK = -1


@dataclass(frozen=True)
class Tally:
    """The count of each run, spelled with single spaces, and the corpus's size in `words`."""

    runs: Counter[str]
    words: int
    ledger: Ledger


def count_shapes(entries: Iterable[Segment | Drop], shapes: Sequence[Shape]) -> Tally:
    """Every run that has one of the shapes. No run may have two of them."""
    return _count(entries, shapes, None)


def count_runs(entries: Iterable[Segment | Drop], wanted: Collection[Words]) -> Tally:
    """Count only the wanted runs, so that memory does not grow with the corpus."""
    shapes: list[Shape] = [
        tuple(map(frozenset, zip(*(run for run in wanted if len(run) == length), strict=True)))
        for length in {len(run) for run in wanted} - {0}
    ]
    return _count(entries, shapes, frozenset(map(" ".join, wanted)))


def common_runs(
    entries: Iterable[Segment | Drop], shape: Shape, fewest: int, seed: int
) -> tuple[list[str], int]:
    """The runs of a shape that occur `fewest` times or more, and the tokens of the whole shape.

    Whenever too many are held, a seeded half of all possible runs is given up. Which half depends
    on spelling alone, so those that remain are a fair sample, with exact counts.
    """
    runs: Counter[str] = Counter()
    tokens, kept_share = 0, 1

    def is_kept(run: str) -> bool:
        return zlib.crc32(f"{seed} {run}".encode(errors="replace")) % kept_share == 0

    for found, _ in _by_batch(entries, [shape], None, Ledger("count", "documents")):
        tokens += sum(found.values())
        runs.update({run: count for run, count in found.items() if is_kept(run)})
        while len(runs) > _MAX_CANDIDATES:
            kept_share *= 2
            runs = Counter({run: count for run, count in runs.items() if is_kept(run)})
    return sorted(run for run, count in runs.items() if count >= fewest), tokens


def _count(
    entries: Iterable[Segment | Drop], shapes: Sequence[Shape], wanted: frozenset[str] | None
) -> Tally:
    runs: Counter[str] = Counter()
    ledger, words = Ledger("count", "documents"), 0
    for found, size in _by_batch(entries, shapes, wanted, ledger):
        runs.update(found)
        words += size
        if len(runs) > MAX_RUNS:
            raise InputError(
                f"The corpus has more than {MAX_RUNS:,} different phrases, which is the limit. Give"
                " the corpus itself to a study's --counts, which counts only the phrases it needs."
            )
    return Tally(runs, words, ledger)


def _by_batch(
    entries: Iterable[Segment | Drop],
    shapes: Sequence[Shape],
    wanted: frozenset[str] | None,
    ledger: Ledger,
) -> Iterator[tuple[dict[str, int], int]]:
    count = partial(_count_batch, shapes=shapes, wanted=wanted)
    return map_on_cores(count, _batches(entries, ledger))


def _batches(entries: Iterable[Segment | Drop], ledger: Ledger) -> Iterator[list[Segment]]:
    batch, size = [], 0
    for entry in entries:
        if isinstance(entry, Drop):
            ledger.drop(entry)
            continue
        ledger.kept += 1
        batch.append(Segment("", "", entry.text, language=entry.language))
        size += len(entry.text)
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def _count_batch(
    documents: list[Segment], shapes: Sequence[Shape], wanted: frozenset[str] | None
) -> tuple[dict[str, int], int]:
    numbers, spellings = _numbered("\n".join(fold(unwrap(d.text), d.language) for d in documents))
    found: dict[str, int] = {}
    names = pa.array(spellings, pa.large_string())
    for shape in shapes:
        length = max(len(numbers) - len(shape) + 1, 0)
        places, fits = [numbers[n : n + length] for n in range(len(shape))], np.ones(length, bool)
        for allowed, words in zip(shape, places, strict=True):
            is_allowed = [allowed is None or word in allowed for word in spellings]
            fits &= np.array([*is_allowed, False])[words]  # the last is a break's
        columns = {str(n): words[fits] for n, words in enumerate(places)}
        distinct = pa.table(columns).group_by(list(columns), use_threads=False)
        counted = distinct.aggregate([([], "count_all")])
        runs = zip(*(names.take(counted[n]).to_pylist() for n in columns), strict=True)
        found |= dict(zip(map(" ".join, runs), counted["count_all"].to_pylist(), strict=True))
    if wanted is not None:
        found = {run: count for run, count in found.items() if run in wanted}
    return found, int((numbers != _BREAK).sum())


def _numbered(text: str) -> tuple[NDArray[np.int32], list[str]]:
    """A number for each word, with _BREAK for anything but spaces between two; and the words."""
    spaced = pa.array([text.replace("\t", " ").replace("\u00a0", " ")], pa.large_string())
    # No word spans a space, so the slow pattern need only see each distinct chunk once.
    chunks = pc.split_pattern(spaced, " ").flatten().dictionary_encode()
    numbers: dict[str, int] = {}
    pieces = []
    for chunk in chunks.dictionary.to_pylist():
        piece, done = [], 0
        is_plain = chunk.isascii() and chunk.isalpha()
        for start, end in [(0, len(chunk))] if is_plain else word_spans(chunk):
            piece += [_BREAK] * (start > done)
            piece.append(numbers.setdefault(chunk[start:end], len(numbers)))
            done = end
        pieces.append(piece + [_BREAK] * (done < len(chunk)))
    stream = pa.array(pieces, pa.large_list(pa.int32())).take(chunks.indices).flatten()
    return stream.to_numpy(), list(numbers)
