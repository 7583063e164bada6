"""The Dundee corpus (Kennedy, Hill and Pynte 2003): fixations on newspaper text."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from corpora.errors import InputError
from corpora.io.files import open_text
from corpora.ledger import Ledger
from corpora.responses.dataset import Dataset, word_dataset
from corpora.responses.matching import match_words, texts_from

TEXT_FILE = re.compile(r"tx(\d\d)wrdp\.dat")
_FIXATION_FILE = re.compile(r"s[a-z](\d\d)ma1p\.dat")

Fixation = tuple[int, int]  # word number, or 0 off the text; milliseconds


def read_dundee(files: dict[str, Path]) -> Dataset:
    texts: dict[str, list[str]] = {}
    for name, path in sorted(files.items()):
        if match := TEXT_FILE.fullmatch(name):
            rows = [(match[1], position, word) for word, position in _fields(path, 12)]
            texts |= texts_from(pd.DataFrame(rows, columns=["text", "position", "word"]), path)

    ledger, parts = Ledger("read: dundee", "responses"), []
    for name, path in sorted(files.items()):
        if match := _FIXATION_FILE.fullmatch(name):
            rows = [
                (word, 0 if word[0] == "*" else max(n, 0), ms)
                for word, n, ms in _fields(path, 6, 7, header=True)
            ]
            labels = dict(enumerate(texts.get(match[1], ()), 1)) | {
                n: word for word, n, _ in rows if n
            }
            responses = [
                (match[1], number, word, measure, times[number])
                for measure, times in reading_measures(
                    [(n, ms) for _, n, ms in rows if ms > 0]
                ).items()
                for number, word in labels.items()
            ]
            table = pd.DataFrame(
                responses, columns=["text", "position", "word", "measure", "response"]
            )
            parts.append(
                match_words(table.set_axis(table["position"].to_numpy()), texts, path, ledger)
            )
    if not parts:
        raise InputError(
            "The Dundee texts have no fixation files, such as sa01ma1p.dat, beside them."
        )
    return word_dataset("dundee", texts, pd.concat(parts), ledger)


def reading_measures(fixations: list[Fixation]) -> dict[str, Counter[int]]:
    """Milliseconds by word. A word that the eyes first passed over has only a total.

    A blink ends a first pass, and its own time counts toward nothing.
    """
    first_pass: Counter[int] = Counter()
    go_past: Counter[int] = Counter()
    total: Counter[int] = Counter()
    frontier, is_first_pass = 0, False
    for word, duration in fixations:
        is_first_pass = word > frontier or (is_first_pass and word == frontier)
        frontier = max(frontier, word)
        if word:
            total[word] += duration
            go_past[frontier] += duration
            first_pass[word] += duration if is_first_pass else 0
    return {"first_pass": first_pass, "go_past": go_past, "total": total}


def _fields(path: Path, *numbers: int, header: bool = False) -> Iterator[tuple[Any, ...]]:
    """The word of each line, and its numeric fields at the given places."""
    with open_text(path, "cp437") as stream:
        for line_number, line in enumerate(stream, 1):
            fields = line.split()
            if not fields or (header and line_number == 1):
                continue
            try:
                yield fields[0], *(int(fields[number]) for number in numbers)
            except (IndexError, ValueError) as error:
                raise InputError(
                    f"{path}, line {line_number}, is not in Dundee's layout."
                ) from error
