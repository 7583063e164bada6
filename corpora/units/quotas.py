"""Samples with a reserve, from which units that turn out to be unusable are replaced."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from corpora.ledger import Ledger
from corpora.records import Drop
from corpora.units.table import Unit

AnyUnit = TypeVar("AnyUnit", bound=Unit)


@dataclass(frozen=True)
class Quota(Generic[AnyUnit]):
    """Picks in order of preference. Those past `size` are the reserve.

    A pick's units are kept or lost together. With fewer than `minimum` usable picks, all are lost,
    for the reason `too_few`.
    """

    picks: list[tuple[AnyUnit, ...]]
    size: int
    minimum: int = 0
    too_few: str = "too few usable items"

    def choose(self, failures: Mapping[str, Drop]) -> list[tuple[AnyUnit, ...]]:
        usable = [pick for pick in self.picks if not any(unit.id in failures for unit in pick)]
        return usable[: self.size] if len(usable) >= self.minimum else []


def choose_units(quotas: Sequence[Quota[AnyUnit]], failures: Mapping[str, Drop]) -> list[AnyUnit]:
    """The first choices, with reserves in place of those that have failed."""
    units = [unit for quota in quotas for pick in quota.choose(failures) for unit in pick]
    return sorted(units, key=lambda unit: (unit.segment.id, unit.char_start))


def account_for(quotas: Sequence[Quota[AnyUnit]], failures: Mapping[str, Drop]) -> Ledger:
    ledger = Ledger("reserve", "items")
    for quota in quotas:
        chosen = set(quota.choose(failures))
        for pick in quota.picks:
            ids = [unit.id for unit in pick]
            if pick in chosen:
                ledger.kept += len(pick)
            elif failure := next((failures[id] for id in ids if id in failures), None):
                ledger.drop_all(ids, failure.reason, failure.detail)
            else:
                ledger.drop_all(ids, "reserve that was not needed" if chosen else quota.too_few)
    return ledger
