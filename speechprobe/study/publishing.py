"""Writing result tables, and withdrawing whatever would show numbers that they no longer hold."""

import json
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from corpora.io.files import digest_bytes, write_text
from corpora.io.spreadsheets import write_csv
from speechprobe.backend.analysis import Tables
from speechprobe.backend.keys import KEY_COLUMNS

# These are always written, so that a script finds them even when nothing could be fitted.
_HEADERS = {
    "effects": ["formula", "layer", "term", "mean", "sd", "q2.5", "q97.5", "p_gt_0"],
    "smooths": ["predictor", "edf", "F", "p"],
    "contrasts": ["predictor", "layer", "estimate", "se"],
}
_OPTIONAL = (
    *("probes", "surfaces", "phrases", "collinearity", "permutations"),
    *("differences", "ranges", "agreement", "sweep", "problems"),
)
_REGISTER = "store/derived.json"


def publish_tables(folder: Path, tables: Tables) -> None:
    before = _content(folder / "effects.csv")
    for name in (*_HEADERS, *_OPTIONAL):
        table, path = tables.get(name, pd.DataFrame()), folder / f"{name}.csv"
        if not table.empty:
            write_csv(table, path)
        elif name in _HEADERS:
            write_csv(pd.DataFrame(columns=KEY_COLUMNS + _HEADERS[name]), path)
        else:
            path.unlink(missing_ok=True)
    if _content(folder / "effects.csv") != before:
        _withdraw_derived(folder)


def withdraw_results(folder: Path) -> None:
    """Results must never stand beside items that they were not made from. The store keeps them."""
    for name in (*(f"{table}.csv" for table in (*_HEADERS, *_OPTIONAL)), "logits.parquet"):
        (folder / name).unlink(missing_ok=True)
    _withdraw_derived(folder)


def register(folder: Path, files: Iterable[Path]) -> None:
    """Note files that present the current tables: the report, its figures, posterior draws."""
    added = {file.relative_to(folder).as_posix(): _content(file) for file in files}
    write_text(folder / _REGISTER, json.dumps(_registered(folder) | added))


def _withdraw_derived(folder: Path) -> None:
    """A file that the user has edited since is theirs, and stays."""
    registered = _registered(folder)
    for file in folder.glob("*/*") if registered else ():
        name = file.relative_to(folder).as_posix()
        if name in registered and _content(file) == registered[name]:
            file.unlink()
    (folder / "report.html").unlink(missing_ok=True)
    (folder / _REGISTER).unlink(missing_ok=True)


def _registered(folder: Path) -> dict[str, str | None]:
    path = folder / _REGISTER
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def _content(path: Path) -> str | None:
    return digest_bytes(path.read_bytes()) if path.exists() else None
