"""Reading Praat TextGrids, in long or short form.

Praat's own reader sees only numbers, quoted strings and flags, and skips all else. Reading the
same way opens files whose layout or whose other tiers trip up stricter parsers.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from corpora.errors import InputError, UnusableError

_TOKEN = re.compile(r'"((?:[^"]|"")*)"|!.*|(?<![^\s=])([-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?)(?!\S)')
_WORD_TIER = re.compile(r"(?:^|[\W_])(?:words?|wrd|ort(?:-mau)?|tokens?(?:align)?)$", re.IGNORECASE)
_PHONE_TIER = re.compile(r"phon|syll|^(?:mau|kan|phn)", re.IGNORECASE)
_SILENCES = {"", "sp", "sil", "<sil>", "<eps>", "<p:>", "{sl}", "#"}


@dataclass(frozen=True)
class Interval:
    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Tier:
    """An interval tier, without its silences."""

    name: str
    intervals: list[Interval]


def spoken(intervals: list[Interval]) -> list[Interval]:
    """The intervals that are not silence, in time order."""
    kept = [interval for interval in intervals if interval.text.lower() not in _SILENCES]
    return sorted(kept, key=lambda interval: interval.start)


def read_tiers(path: Path) -> list[Tier]:
    data = path.read_bytes()
    # The format itself has two encodings: Praat writes UTF-16 once a label is not ASCII.
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return list(_parse(data.decode("utf-16" if wide else "utf-8-sig")))
    except (ValueError, IndexError) as error:
        reason = "TextGrid is damaged, or is not UTF-8 or UTF-16 text"
        raise UnusableError(reason, str(path)) from error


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
            yield Tier(str(name), spoken(intervals))


def choose_tier(path: Path, name: str | None = None) -> Tier:
    """The named tier; else the only word tier; else the only tier that could hold words."""
    tiers = read_tiers(path)
    if name:
        candidates = [tier for tier in tiers if tier.name.lower() == name.lower()]
    else:
        candidates = [tier for tier in tiers if _WORD_TIER.search(tier.name)] or [
            tier for tier in tiers if tier.intervals and not _PHONE_TIER.search(tier.name)
        ]
    if len(candidates) == 1:
        return candidates[0]
    if not any(tier.intervals for tier in tiers):
        raise UnusableError("TextGrid has no labelled intervals", str(path))
    problem = (
        "several tiers that could hold the words" if candidates else f"no {name or 'word'} tier"
    )
    listed = ", ".join(f"'{tier.name}'" for tier in candidates or tiers)
    raise InputError(f"{path} has {problem}. Choose one with --tier: {listed}.")
