"""Word times for the drawn items, turning to the reserve wherever alignment fails."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import pandas as pd

from corpora.alignment import LONG_PAUSE
from corpora.errors import InputError, UnusableError
from corpora.language.words import word_spans
from corpora.ledger import Ledger
from corpora.records import Drop, Segment
from corpora.units.quotas import account_for, choose_units
from corpora.units.table import with_times
from speechprobe.engine.sharding import Shard
from speechprobe.recipes.verb_particle.items.drawing import Draw
from speechprobe.recipes.verb_particle.items.kinds import Item, item_table

SHORTEST_NEGATIVE = 0.02

Align = Callable[[Collection[Segment]], dict[str, Segment | Drop]]


@dataclass(frozen=True)
class Sample:
    """The final items, as a table of units, and for speech every segment that was aligned."""

    items: pd.DataFrame
    ledgers: list[Ledger]
    corpus_words: int
    aligned: list[Segment] = field(default_factory=list)


def written_items(draw: Draw, shard: Shard | None = None) -> Sample:
    """Text needs no alignment, so the first choices stand."""
    items = [i for i in choose_units(draw.quotas, {}) if not shard or shard.holds(i.segment)]
    ledgers = [*draw.ledgers, account_for(draw.quotas, {})]
    return Sample(item_table(items, draw.rules.target), ledgers, draw.corpus_words)


def align_items(
    draw: Draw, align: Align, extra: Sequence[Segment] = (), shard: Shard | None = None
) -> Sample:
    """`extra` segments are aligned too. A shard aligns only its share of the first choices."""
    outcomes: dict[str, Segment | Drop] = {}
    failures: dict[str, Drop] = {}
    while True:
        items = choose_units(draw.quotas, failures)
        items = [item for item in items if not shard or shard.holds(item.segment)]
        segments = [*(s for s in extra if not shard or shard.holds(s)), *(i.segment for i in items)]
        outcomes |= align({s.id: s for s in segments if s.id not in outcomes}.values())
        new = {i.id: drop for i in items if (drop := _failure(i, outcomes[i.segment.id]))}
        failures |= new
        if shard or not new:
            break

    ledger, aligned = Ledger("align", "segments"), []
    for _, outcome in sorted(outcomes.items()):
        if isinstance(outcome, Drop):
            ledger.drop(outcome)
        else:
            aligned.append(outcome)
    ledger.kept = len(aligned)
    if not aligned and not shard:
        details = (f" For example: {drop.detail}" for drop in ledger.listed if drop.detail)
        raise InputError(f"No segment could be aligned ({ledger.summary()}).{next(details, '')}")
    usable = item_table([item for item in items if item.id not in failures], draw.rules.target)
    ledgers = [*draw.ledgers, ledger, account_for(draw.quotas, failures)]
    return Sample(with_times(usable, outcomes)[0], ledgers, draw.corpus_words, aligned)


def _failure(item: Item, outcome: Segment | Drop) -> Drop | None:
    if isinstance(outcome, Drop):
        return outcome
    assert outcome.alignment
    try:
        start, end = outcome.alignment.when(item.char_start, item.char_end)
    except UnusableError as error:
        return Drop.because(item.id, error)
    if item.role == "negative" and round(end - start, 6) < SHORTEST_NEGATIVE:
        return Drop(item.id, f"negative lasts under {SHORTEST_NEGATIVE * 1000:.0f} ms")
    if item.phrase:
        try:
            _, verb_end = outcome.alignment.when(*word_spans(outcome.text[: item.char_start])[-1])
        except UnusableError as error:
            return Drop(item.id, f"its verb: {error.reason}")
        if round(start - verb_end, 6) >= LONG_PAUSE:
            return Drop(item.id, "a long pause parts it from its verb", f"{start - verb_end:.2f} s")
    return None
