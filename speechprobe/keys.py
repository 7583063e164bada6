"""All that tells one set of results from another. Statistics never pool across keys."""

from typing import NamedTuple

import pandas as pd

NONE = "none"


class Key(NamedTuple):
    model: str
    revision: str
    component: str
    experiment: str
    control: str = NONE
    seed: int = 0
    variant: str = NONE

    @property
    def is_main(self) -> bool:
        return self.control == NONE and self.variant == NONE

    @property
    def checkpoint(self) -> tuple[str, str]:
        return self.model, self.revision

    @property
    def condition(self) -> tuple[str, str, str, str]:
        """What a result shares with its controls and variants: the CONDITION_COLUMNS."""
        return self.model, self.revision, self.component, self.experiment

    def label(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with this key's columns in front."""
        return pd.concat([pd.DataFrame(self._asdict(), index=table.index), table], axis=1)

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        if table.empty:
            return table
        return table[(table[KEY_COLUMNS] == list(self)).all(axis=1)]


KEY_COLUMNS = list(Key._fields)
CONDITION_COLUMNS = ["model", "revision", "component", "experiment"]


def keys_of(table: pd.DataFrame) -> list[Key]:
    if table.empty:
        return []
    return [Key(*row) for row in table[KEY_COLUMNS].drop_duplicates().itertuples(index=False)]
