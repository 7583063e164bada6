"""Word times for the drawn items, turning to the reserve wherever alignment fails."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import pandas as pd

from corpora.alignment import LONG_PAUSE, Alignment
from corpora.errors import InputError, UnusableError
from corpora.ledger import Ledger
from corpora.records import Drop, Segment
from corpora.units.quotas import Quota, account_for, choose_units
from corpora.units.table import with_times
from speechprobe.engine.running.sharding import Shard
from speechprobe.recipes.verb_particle.construction import Wording, wording_of
from speechprobe.recipes.verb_particle.items.candidates import words_of_phrase
from speechprobe.recipes.verb_particle.items.drawing import Draw
from speechprobe.recipes.verb_particle.items.subwords import at_their_phones
from speechprobe.recipes.verb_particle.items.table import Item, item_table

SHORTEST_NEGATIVE = 0.02

Align = Callable[[Collection[Segment]], dict[str, Segment | Drop]]


@dataclass(frozen=True)
class Sample:
    """The final items, as a table of units, and for speech every segment that was aligned."""

    items: pd.DataFrame
    ledgers: list[Ledger]
    corpus_words: int
    aligned: list[Segment] = field(default_factory=list)
    placebos: dict[str, pd.DataFrame] = field(default_factory=dict)  # their items, by word


def written_items(draw: Draw, shard: Shard | None = None) -> Sample:
    """Text needs no alignment, so the first choices stand."""

    def table(quotas: list[Quota[Item]]) -> pd.DataFrame:
        return item_table(_chosen(quotas, {}, shard), draw.rules.pattern)

    ledgers, placebos = [*draw.ledgers, account_for(draw.quotas, {})], {}
    for word, drawn in draw.placebos.items():
        ledgers += [*drawn.ledgers, _of_placebo(account_for(drawn.quotas, {}), word)]
        placebos[word] = table(drawn.quotas)
    return Sample(table(draw.quotas), ledgers, draw.corpus_words, [], placebos)


def align_items(
    draw: Draw, align: Align, extra: Sequence[Segment] = (), shard: Shard | None = None
) -> Sample:
    """`extra` segments are aligned too. A shard aligns only its share of the first choices."""
    outcomes: dict[str, Segment | Drop] = {}
    rules, wording = draw.rules, wording_of(draw.rules.pattern)

    def timed(items: list[Item]) -> tuple[pd.DataFrame, dict[str, Drop]]:
        """The items that have times, and why the others have none."""
        drops = {i.id: why for i in items if (why := _failure(i, outcomes[i.segment.id], wording))}
        usable = item_table([item for item in items if item.id not in drops], rules.pattern)
        table = with_times(usable, outcomes)[0]
        if rules.spoken_subwords:
            table, unsaid = at_their_phones(table, rules.target)
            drops |= {drop.id: drop for drop in unsaid}
        return table[~table["item"].isin(drops.keys())], drops

    def settle(
        quotas: list[Quota[Item]], extra: Sequence[Segment] = ()
    ) -> tuple[pd.DataFrame, Ledger, Ledger]:
        """The timed items, with the accounts of the segments newly aligned and of the reserve."""
        failures: dict[str, Drop] = {}
        before, extra = set(outcomes), [s for s in extra if not shard or shard.holds(s)]
        while True:
            items = _chosen(quotas, failures, shard)
            segments = [*extra, *(item.segment for item in items)]
            if unaligned := {s.id: s for s in segments if s.id not in outcomes}:
                outcomes.update(align(unaligned.values()))
            table, new = timed(items)
            failures |= new
            if shard or not new:
                break
        ledger = Ledger("align", "segments")
        for id in sorted(outcomes.keys() - before):
            if isinstance(outcome := outcomes[id], Drop):
                ledger.drop(outcome)
            else:
                ledger.kept += 1
        return table, ledger, account_for(quotas, failures)

    items, ledger, reserve = settle(draw.quotas, extra)
    if not ledger.kept and not shard:
        raise InputError(f"No segment could be aligned ({ledger.summary()}).{ledger.example()}")
    ledgers, placebos = [*draw.ledgers, ledger, reserve], {}
    for word, drawn in draw.placebos.items():
        placebos[word], *accounts = settle(drawn.quotas)
        ledgers += [*drawn.ledgers, *(_of_placebo(account, word) for account in accounts)]
    aligned = [outcome for _, outcome in sorted(outcomes.items()) if isinstance(outcome, Segment)]
    return Sample(items, ledgers, draw.corpus_words, aligned, placebos)


def _chosen(
    quotas: list[Quota[Item]], failures: dict[str, Drop], shard: Shard | None
) -> list[Item]:
    items = choose_units(quotas, failures)
    return [item for item in items if not shard or shard.holds(item.segment)]


def _of_placebo(ledger: Ledger, word: str) -> Ledger:
    return replace(ledger, step=f"{ledger.step}: placebo {word}")


def _failure(item: Item, outcome: Segment | Drop, wording: Wording) -> Drop | None:
    if isinstance(outcome, Drop):
        return outcome
    assert outcome.alignment
    try:
        start, end = outcome.alignment.when(item.char_start, item.char_end)
    except UnusableError as error:
        return Drop.because(item.id, error)
    if item.role == "negative" and round(end - start, 6) < SHORTEST_NEGATIVE:
        return Drop(item.id, f"negative lasts under {SHORTEST_NEGATIVE * 1000:.0f} ms")
    return _parted(item, outcome.alignment, wording) if item.phrase else None


def _parted(item: Item, alignment: Alignment, wording: Wording) -> Drop | None:
    """Why the words of a test item's phrase may not have been said together."""
    try:
        times = [alignment.when(*word) for word in words_of_phrase(item, item.phrase or "")]
    except UnusableError as error:
        return Drop(item.id, f"its {wording.lead}: {error.reason}")
    pause = max((round(b[0] - a[1], 6) for a, b in pairwise(times)), default=0)
    if pause >= LONG_PAUSE:
        return Drop(item.id, f"a long pause parts it from its {wording.lead}", f"{pause:.2f} s")
    return None
