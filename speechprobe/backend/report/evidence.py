"""What a study's report is made from."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

import pandas as pd

from speechprobe.backend.analysis import Tables
from speechprobe.backend.keys import Key, keys_of
from speechprobe.backend.sweeps import TokensSeen, is_earlier_checkpoint


@dataclass(frozen=True)
class Clip:
    """Paths from the run folder. The page links to them and never holds a voice."""

    text: str
    audio: str
    spectrogram: str


@dataclass(frozen=True)
class Evidence:
    corpus: str
    target: str
    tables: Tables
    methods: str
    is_speech: bool = False
    cautions: list[str] = field(default_factory=list)
    is_synthetic: bool = False
    tokens_seen: TokensSeen = field(default_factory=dict)
    clips: dict[tuple[Key, str], Clip] = field(default_factory=dict)  # by key and phrase

    def table(self, name: str, key: Key | None = None) -> pd.DataFrame:
        whole = self.tables.get(name, pd.DataFrame())
        return whole if key is None else key.rows_of(whole)

    def controls_of(self, name: str, key: Key, control: str) -> pd.DataFrame:
        """The rows of one of a key's controls, over all its seeds."""
        rows = self.table(name)
        if rows.empty:
            return rows
        columns = (
            ["experiment"]
            if control == "acoustic"
            else ["model", "revision", "component", "experiment"]
        )
        is_own = (rows[columns] == [getattr(key, column) for column in columns]).all(axis=1)
        return rows[is_own & (rows["over" if "over" in rows else "control"] == control)]

    @cached_property
    def main_keys(self) -> list[Key]:
        keys = list(dict.fromkeys(keys_of(self.table("phrases")) + keys_of(self.table("problems"))))
        return [key for key in keys if key.is_main] or keys

    @cached_property
    def featured(self) -> list[Key]:
        """The keys that get a verdict and panels: of a sweep, only the last checkpoint."""
        return [
            key for key in self.main_keys if not is_earlier_checkpoint(key[:2], self.tokens_seen)
        ]

    def name(self, key: Key) -> str:
        """As short as it can be while telling the featured keys apart."""
        keys = self.featured
        short_names = Counter(PurePath(model).name for model in {other.model for other in keys})
        parts = [
            key.model if short_names[PurePath(key.model).name] > 1 else PurePath(key.model).name
        ]
        if len({other.revision for other in keys if other.model == key.model}) > 1:
            parts.append(f"at {key.revision[:16]}")
        if key.component not in ("text", "none", "acoustic"):
            parts.append(key.component)
        for column in ("experiment", "control", "seed", "variant"):
            if len({getattr(other, column) for other in keys}) > 1:
                parts.append(
                    f"(seed {key.seed})" if column == "seed" else f"({getattr(key, column)})"
                )
        return " ".join(parts)


def of_term(rows: pd.DataFrame, term: str) -> Iterator[pd.Series]:
    """None from a table that the run did not make."""
    return (row for _, row in rows.iterrows() if row["term"] == term)
