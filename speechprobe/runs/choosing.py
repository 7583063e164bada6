"""Which run folder a command works in."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from corpora.errors import InputError
from corpora.io.files import digest
from corpora.opening import SAMPLE
from speechprobe.runs.folder import read_record

RUNS = Path("runs")


class Choice(NamedTuple):
    """A run folder, and the stores of other runs whose work it may reuse."""

    path: Path
    lenders: tuple[Path, ...] = ()


def choose_folder(
    out: str | None, kind: str, source: str | None = None, parts: Sequence[str | None] = ()
) -> Choice:
    """`out`; else the source's own folder under runs/; else the user's one run there.

    A source's own folder is named after its place. It borrows from the runs beside it, so that a
    source which has moved repeats no work.
    """
    if out:
        path = Path(out)
    elif source:
        stem = re.sub(
            r"[^\w-]+", "-", "-".join([Path(source).name.split(".")[0], *filter(None, parts)])
        )
        path = RUNS / (stem if source == SAMPLE else f"{stem}-{digest(source)[:6]}")
    elif len(runs := _users_runs(kind)) > 1:
        raise InputError(
            f"There are several runs: {', '.join(map(str, runs))}. Choose one with --out."
        )
    else:
        path = runs[0] if runs else RUNS / SAMPLE
    is_run = (path / "run.json").exists() or (path / "store").exists()
    has_tables = any(file.suffix in (".csv", ".parquet", ".html") for file in path.glob("*"))
    if path.is_file() or (has_tables and not is_run):
        raise InputError(
            f"{path} is not a run folder, and its files could be overwritten. Choose another --out."
        )
    others = [store for store in RUNS.resolve().glob("*/store") if store.parent != path.resolve()]
    is_under_runs = path.resolve().parent == RUNS.resolve()
    return Choice(path.resolve(), tuple(sorted(others)) if is_under_runs else ())


def require_run(path: Path) -> None:
    """For a command that goes on with earlier work, which must not start on the sample instead."""
    if (path / "run.json").exists():
        return
    runs = ", ".join(str(file.parent) for file in sorted(RUNS.glob("*/run.json")))
    remedy = f"Give --out one of {runs}, or start" if runs else "Check --out, or start"
    raise InputError(f"There is no run in {path}. {remedy} one with --corpus.")


def _users_runs(kind: str) -> list[Path]:
    """A run on the built-in sample never stands in the way of the user's own."""
    records = {file.parent: read_record(file.parent) for file in sorted(RUNS.glob("*/run.json"))}
    return [
        path
        for path, record in records.items()
        if record and record.kind == kind and record.settings.get("corpus") != SAMPLE
    ]
