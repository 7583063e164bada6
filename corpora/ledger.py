"""The account of what each step took in, kept and dropped."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from corpora.records import Drop

# A large corpus has millions of segments without the target word.
MAX_LISTED = 100_000


@dataclass
class Ledger:
    """One step's account. Past MAX_LISTED drops for one reason, the rest are only counted."""

    step: str
    unit: str
    kept: int = 0
    listed: list[Drop] = field(default_factory=list)
    reasons: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, step: str, unit: str, kept: int, drops: Iterable[Drop]) -> Self:
        ledger = cls(step, unit, kept)
        for drop in drops:
            ledger.drop(drop)
        return ledger

    def drop(self, drop: Drop) -> None:
        self.reasons[drop.reason] += 1
        if self.reasons[drop.reason] <= MAX_LISTED:
            self.listed.append(drop)

    def drop_all(self, ids: Iterable[str], reason: str, detail: str = "") -> None:
        if ids := list(ids):
            room = max(0, MAX_LISTED - self.reasons[reason])
            self.listed += [Drop(id, reason, detail) for id in ids[:room]]
            self.reasons[reason] += len(ids)

    @property
    def entered(self) -> int:
        return self.kept + self.reasons.total()

    def summary(self) -> str:
        """The commonest reasons, for an error message."""
        return "; ".join(f"{count:,}: {reason}" for reason, count in self.reasons.most_common(3))

    def example(self) -> str:
        """A sentence to follow such a message, if any drop has a detail."""
        details = (drop.detail.rstrip(".") for drop in reversed(self.listed) if drop.detail)
        return next((f" For example: {detail}." for detail in details), "")


def drop_table(ledgers: Iterable[Ledger]) -> pd.DataFrame:
    """What dropped.csv holds. `count` is the number of things that a row stands for."""
    rows = []
    for ledger in ledgers:
        rows += [(ledger.step, drop.id, drop.reason, drop.detail, 1) for drop in ledger.listed]
        rows += [
            (ledger.step, "(not listed)", reason, "", count - MAX_LISTED)
            for reason, count in ledger.reasons.items()
            if count > MAX_LISTED
        ]
    return pd.DataFrame(rows, columns=["step", "id", "reason", "detail", "count"])
