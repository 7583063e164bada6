"""Fitting many keys, with each fit kept in the store, and writing their tables."""

import logging
from collections.abc import Callable
from dataclasses import astuple, replace
from pathlib import Path

import pandas as pd

from corpora.errors import UnusableError
from corpora.io.files import digest, digest_bytes, file_name
from speechprobe.backend.analysis import Collector, Plan, Tables, analyze_logits, last_layer
from speechprobe.backend.comparisons import ranges, subtract_twins
from speechprobe.backend.keys import Key
from speechprobe.backend.store import RecordStore
from speechprobe.backend.sweeps import TokensSeen, slopes_over_training
from speechprobe.stats.formula import build_design, parse_formula
from speechprobe.stats.mixed import Posterior, fit_mixed_model
from speechprobe.study.publishing import publish_tables, register
from speechprobe.study.run import Run

log = logging.getLogger(__name__)


class Fitter:
    def __init__(self, run: Run, last_layer_only: bool = False) -> None:
        self._run, self._last_layer_only = run, last_layer_only
        self._store = RecordStore(run.folder.store, "statistics")
        self._found = Collector()
        self._draws: dict[Path, tuple[Posterior, dict[str, str]]] = {}

    def add(self, name: str, key: Key, table: pd.DataFrame) -> None:
        self._found.add(name, table, **key._asdict())

    def fit(self, key: Key, rows: pd.DataFrame, plan: Plan) -> Tables:
        """A fuller analysis that is already in the store is never traded for a last-layer one."""
        data = _hash(rows)
        if self._last_layer_only and digest(data, astuple(plan)) not in self._store:
            plan = replace(plan, depth="last layer")
        tables = self._kept(digest(data, astuple(plan)), key, lambda: analyze_logits(rows, plan))
        if self._run.settings.save_draws and key.is_main and "effects" in tables:
            self._keep_draws(key, rows, plan)
        return tables

    def subtract(self, key: Key, trained: pd.DataFrame, twins: list[pd.DataFrame]) -> None:
        seed = self._run.settings.seed
        identity = digest(_hash(trained), [*map(_hash, twins)], seed)
        if self._last_layer_only and identity not in self._store:
            identity, trained = digest(identity), last_layer(trained)
        self._kept(identity, key, lambda: subtract_twins(trained, twins, seed))

    def finish(self, tokens_seen: TokensSeen, **more: pd.DataFrame) -> Tables:
        tables = self._found.tables() | more
        tables["ranges"] = ranges(tables.get("effects", pd.DataFrame()))
        tables["sweep"] = slopes_over_training(tables, tokens_seen)
        publish_tables(self._run.folder.path, tables)
        for path, (posterior, labels) in self._draws.items():
            from speechprobe.backend.draws import save_draws

            save_draws(posterior, path, labels)
            register(self._run.folder.path, [path])
        return tables

    def _kept(self, identity: str, key: Key, compute: Callable[[], Tables]) -> Tables:
        record = self._store.remember(
            identity, lambda: {name: table.to_dict("list") for name, table in compute().items()}
        )
        tables = {name: pd.DataFrame(columns) for name, columns in record.items()}
        for name, table in tables.items():
            self.add(name, key, table)
        return tables

    def _keep_draws(self, key: Key, rows: pd.DataFrame, plan: Plan) -> None:
        last = last_layer(rows)
        name = "-".join([key.model.split("/")[-1], key.component, key.experiment, digest(key)[:6]])
        labels = {column: str(value) for column, value in key._asdict().items()}
        for number, formula in enumerate(plan.formulas, 1):
            try:
                posterior = fit_mixed_model(build_design(parse_formula(formula), last), plan.seed)
            except UnusableError as error:
                log.warning("No draws were saved for '%s': %s.", formula, error)
                continue
            path = self._run.folder.path / "draws" / f"{file_name(f'{name}-{number}')}.nc"
            self._draws[path] = posterior, {**labels, "formula": formula}


def _hash(rows: pd.DataFrame) -> str:
    return digest(
        list(rows.columns), digest_bytes(pd.util.hash_pandas_object(rows).to_numpy().tobytes())
    )
