"""All that tells one set of logits from another. Statistics never pool rows with different keys."""

from typing import NamedTuple, Self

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

    def shares_model_with(self, other: Self) -> bool:
        """Whether the two differ at most in control, seed and variant."""
        return self[:4] == other[:4]

    def label(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with this key's columns in front."""
        return pd.concat([pd.DataFrame(self._asdict(), index=table.index), table], axis=1)

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        if table.empty:
            return table
        return table[(table[KEY_COLUMNS] == list(self)).all(axis=1)]


KEY_COLUMNS = list(Key._fields)


def keys_of(table: pd.DataFrame) -> list[Key]:
    if table.empty:
        return []
    return [Key(*row) for row in table[KEY_COLUMNS].drop_duplicates().itertuples(index=False)]


ACOUSTIC_MODEL = "log-mel"
