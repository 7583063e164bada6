"""Items, the words that a study reads, and the quotas from which they are drawn."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from corpora.io.spreadsheets import as_text
from corpora.ledger import Ledger
from corpora.records import Drop, Segment

Split = Literal["train", "validation", "test"]
Role = Literal["standalone", "subword", "negative", "phrase"]
Experiment = Literal["standalone", "subword"]


def item_id(segment: Segment, char_start: int, char_end: int) -> str:
    """Stable, and spelled the same in CSV and Parquet so that the tables join."""
    return as_text(f"{segment.id}:{char_start}-{char_end}")


@dataclass(frozen=True, slots=True)
class Item:
    """A character span of a segment. The subword experiment also uses the standalone one's."""

    segment: Segment
    char_start: int
    char_end: int
    split: Split
    role: Role
    phrase: str | None = None
    experiment: Experiment = "standalone"

    @property
    def id(self) -> str:
        return item_id(self.segment, self.char_start, self.char_end)

    @property
    def word(self) -> str:
        return self.segment.text[self.char_start : self.char_end]


Pick = tuple[Item, ...]  # a test item, or a positive with its negative: kept or lost together


@dataclass(frozen=True)
class Quota:
    """Picks in order of preference. Those past `size` are the reserve."""

    picks: list[Pick]
    size: int
    minimum: int = 0

    def choose(self, failures: Mapping[str, Drop]) -> list[Pick]:
        usable = [pick for pick in self.picks if not any(item.id in failures for item in pick)]
        return usable[: self.size] if len(usable) >= self.minimum else []


def choose_items(quotas: Sequence[Quota], failures: Mapping[str, Drop]) -> list[Item]:
    """The first choices, with reserves in place of those that have failed."""
    items = [item for quota in quotas for pick in quota.choose(failures) for item in pick]
    return sorted(items, key=lambda item: (item.segment.id, item.char_start))


def tally(items: Iterable[Item]) -> Counter[tuple[Split, Role]]:
    return Counter((item.split, item.role) for item in items)


def phrases_of(items: Iterable[Item]) -> set[str]:
    return {item.phrase for item in items if item.phrase}


def account_for(quotas: Sequence[Quota], failures: Mapping[str, Drop], step: str) -> Ledger:
    ledger = Ledger(step, "items")
    for quota in quotas:
        chosen = set(quota.choose(failures))
        for pick in quota.picks:
            ids = [item.id for item in pick]
            if pick in chosen:
                ledger.kept += len(pick)
            elif failure := next((failures[id] for id in ids if id in failures), None):
                ledger.drop_all(ids, failure.reason, failure.detail)
            elif chosen:
                ledger.drop_all(ids, "reserve that was not needed")
            else:
                ledger.drop_all(ids, f"phrase has fewer than {quota.minimum} usable items")
    return ledger
