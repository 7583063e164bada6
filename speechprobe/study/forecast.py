"""`--dry-run`: what a study would give and cost, from its transcripts alone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from corpora.items import Item, choose_items, phrases_of, tally
from speechprobe.backend.report.findings import MIN_POSITIVES_FOR_VERDICT
from speechprobe.study.costs import alignment_seconds, matrix_rate, reading_seconds, vector_bytes
from speechprobe.study.folder import choose_folder
from speechprobe.study.machine.loading import resolve_device
from speechprobe.study.passes import Pass, plan_passes
from speechprobe.study.run import Run
from speechprobe.study.selecting import select_items, shortfall
from speechprobe.study.steps import announce


def forecast(given: Mapping[str, Any]) -> Iterator[str]:
    """The tags are kept in the run folder, so the real run does not make them again."""
    folder = choose_folder(given)
    with folder.locked():
        run = announce(Run(folder, folder.settle(given)))
        passes: dict[str, Pass] = {}
        for own in plan_passes(run):
            if own.network.files:
                passes.setdefault(own.network.identity, own)  # a twin may be a swept checkpoint
        items = choose_items(select_items(run).quotas, {})
    yield from _yield_of(run, items)
    if shortfall(run, items):
        return
    yield _time(run, list(passes.values()), items)
    size = sum(vector_bytes(own, len(items)) for own in passes.values())
    yield f"Disk: about {decimal(size)} of vectors, besides the models."


def _yield_of(run: Run, items: list[Item]) -> Iterator[str]:
    sizes = tally(items)
    positives = sizes["train", "standalone"]
    yield (
        f"The corpus gives {positives:,} training and {sizes['validation', 'standalone']:,}"
        f" validation positives, and {sizes['test', 'phrase']:,} test items in"
        f" {len(phrases_of(items)):,} phrases."
    )
    if problem := shortfall(run, items):
        yield f"That is not enough. {problem}"
    elif positives < MIN_POSITIVES_FOR_VERDICT:
        yield (
            f"That is enough for estimates, but a verdict needs {MIN_POSITIVES_FOR_VERDICT}"
            " training positives."
        )
    else:
        yield "That is enough for a verdict."


def _time(run: Run, passes: list[Pass], items: list[Item]) -> str:
    settings, segments = run.settings, {item.segment for item in items}
    # A cluster's GPUs are not on the node that plans for them.
    device = resolve_device("auto" if settings.uses_cluster else settings.device)
    rates = {dtype: matrix_rate(device, dtype) for dtype in {"float32", settings.dtype}}
    seconds: dict[str, float] = defaultdict(float)
    if run.corpus.is_speech and run.imported_times is None:
        seconds["alignment"] = alignment_seconds(segments, rates["float32"])
    for own in passes:
        assert own.subject
        name = Path(own.subject.name).name + ("" if own.control == "none" else "'s twins")
        seconds[name] += reading_seconds(own, segments, rates[settings.dtype])
    parts = ", ".join(f"{name} {_duration(value)}" for name, value in seconds.items())
    return (
        f"Time on this machine's {'CPU' if device == 'cpu' else 'GPU'}: about"
        f" {_duration(sum(seconds.values()))} ({parts}), plus the probes and statistics."
    )


def _duration(seconds: float) -> str:
    minutes = seconds / 60
    return f"{minutes / 60:,.1f} h" if minutes > 90 else f"{max(minutes, 0.1):.1f} min"
