"""The rules by which a sample is drawn."""

import math
from dataclasses import dataclass
from typing import Literal

from corpora.io.files import digest
from corpora.units.patterns import Pattern

RESERVE_SHARE = 0.25
_MIN_RESERVE = 5


@dataclass(frozen=True)
class SamplingRules:
    """How items are drawn. A spoken subword needs the target's sounds as well as its letters."""

    pattern: Pattern
    standalone: Literal["preposition", "any"]
    min_per_phrase: int
    max_per_phrase: int
    positives: int
    subwords: bool = False
    pick: Literal["random", "first"] = "random"
    seed: int = 0
    is_speech: bool = False

    @property
    def target(self) -> str:
        """The word that is read, which is empty if it varies."""
        return self.pattern.word or ""

    @property
    def spoken_subwords(self) -> bool:
        return self.subwords and self.is_speech

    def rank(self, name: str) -> str:
        """A place in a seeded random order."""
        return digest(self.seed, name)


def with_reserve(size: int) -> int:
    return size + max(_MIN_RESERVE, math.ceil(RESERVE_SHARE * size))
