"""Word times for the sampled items, drawing on the reserve wherever alignment fails."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from corpora.alignment import Timed
from corpora.errors import InputError
from corpora.items import Item, account_for, choose_items
from corpora.ledger import Ledger
from corpora.records import Drop
from speechprobe.study.machine.sharding import Shard
from speechprobe.study.machine.workers import Workers
from speechprobe.study.run import Run
from speechprobe.study.selecting import Selection, shortfall
from speechprobe.study.word_times import Timing, align_segments

SHORTEST_NEGATIVE = 0.02


@dataclass(frozen=True)
class Study:
    """The final items, and for speech the word times of each aligned segment."""

    items: list[Item]
    ledgers: list[Ledger]
    corpus_words: int
    timings: dict[str, Timing] = field(default_factory=dict)

    def time_of(self, item: Item) -> Timed | None:
        timing = self.timings.get(item.segment.id)
        index = timing.index_of(item) if timing else None
        return timing.words[index] if timing and index is not None else None


def align_items(
    run: Run, selection: Selection, workers: Workers, shard: Shard | None = None
) -> Study:
    """A shard aligns its share of the first choices; the closing command uses the reserve."""
    quotas = selection.quotas
    items = choose_items(quotas, {})
    if not run.corpus.is_speech:
        ledgers = [*selection.ledgers, account_for(quotas, {}, "reserve")]
        return Study(
            [i for i in items if not shard or shard.holds(i.segment)],
            ledgers,
            selection.corpus_words,
        )

    # A sample too small to probe is no guide to what the user wants aligned.
    extra = selection.segments if run.settings.all or shortfall(run, items) else []
    extra = [segment for segment in extra if not shard or shard.holds(segment)]
    if run.corpus.fetch_audio:
        sampled = {item.segment for quota in quotas for pick in quota.picks for item in pick}
        run.corpus.fetch_audio([s for s in sampled | set(extra) if not shard or shard.holds(s)])

    paths = {segment.audio.path for segment in selection.segments if segment.audio}
    shared_stems = {stem for stem, n in Counter(Path(path).stem for path in paths).items() if n > 1}
    outcomes: dict[str, Timing | Drop] = {}
    failures: dict[str, Drop] = {}
    while True:
        items = [
            item
            for item in choose_items(quotas, failures)
            if not shard or shard.holds(item.segment)
        ]
        wanted = {
            s.id: s for s in [*extra, *(item.segment for item in items)] if s.id not in outcomes
        }
        outcomes |= align_segments(run, wanted.values(), workers, shared_stems)
        new = {
            item.id: drop for item in items if (drop := _failure(item, outcomes[item.segment.id]))
        }
        failures |= new
        if shard or not new:
            break

    segments = Ledger("align", "segments")
    timings = {}
    for id, outcome in sorted(outcomes.items()):
        if isinstance(outcome, Drop):
            segments.drop(outcome)
        else:
            timings[id] = outcome
    segments.kept = len(timings)
    if not timings and not shard:
        example = (
            f" For example: {segments.listed[0].detail}"
            if segments.listed and segments.listed[0].detail
            else ""
        )
        raise InputError(f"No segment could be aligned ({segments.summary()}).{example}")
    ledgers = [*selection.ledgers, segments, account_for(quotas, failures, "reserve")]
    return Study(
        [item for item in items if item.id not in failures],
        ledgers,
        selection.corpus_words,
        timings,
    )


def _failure(item: Item, outcome: Timing | Drop) -> Drop | None:
    if isinstance(outcome, Drop):
        return outcome
    if (index := outcome.index_of(item)) is None:
        return Drop(item.id, "word has no time in the imported alignment")
    word = outcome.words[index]
    if item.role == "negative" and round(word.end - word.start, 6) < SHORTEST_NEGATIVE:
        return Drop(item.id, f"negative lasts under {SHORTEST_NEGATIVE * 1000:.0f} ms")
    return None
