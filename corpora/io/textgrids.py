"""Reading Praat TextGrids, in long or short form.

Praat's own reader sees only numbers, quoted strings and flags, and skips all else. Reading the
same way opens files whose layout or whose other tiers trip up stricter parsers.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from corpora.errors import InputError, UnusableError
from corpora.io.files import open_text
from corpora.io.tiers import Interval, Tier, spoken

_TOKEN = re.compile(r'"((?:[^"]|"")*)"|!.*|(?<![^\s=])([-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?)(?!\S)')
_LATEST = 1e9  # seconds


def read_tiers(path: Path) -> list[Tier]:
    try:
        with open_text(path) as stream:
            return list(_parse(stream.read()))
    except (InputError, ValueError, IndexError) as error:
        raise UnusableError("TextGrid is damaged, or is not a text file", path.name) from error


def _parse(text: str) -> Iterator[Tier]:
    tokens: list[str | float] = [
        float(match[2]) if match[2] else match[1].replace('""', '"')
        for match in _TOKEN.finditer(text)
        if match.lastindex
    ]
    if tokens[1] != "TextGrid":
        raise ValueError("not a TextGrid")
    position = 5
    while position < len(tokens):
        kind, name, _, _, declared = tokens[position : position + 5]
        position += 5
        width = 3 if kind == "IntervalTier" else 2
        rows = []
        # Tools that edit tiers often leave the declared size wrong, so the data decide.
        while position < len(tokens) and isinstance(tokens[position], float):
            rows.append(tokens[position : position + width])
            position += width
        if position >= len(tokens) and len(rows) < float(declared) - 1:
            raise ValueError("cut short")
        if kind == "IntervalTier":
            intervals = [Interval(float(a), float(b), " ".join(str(c).split())) for a, b, c in rows]
            if any(max(abs(i.start), abs(i.end)) > _LATEST for i in intervals):
                raise ValueError("not a time")
            yield Tier(str(name), spoken(intervals))
