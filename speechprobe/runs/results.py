"""Reading a run folder's tables."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from corpora.errors import InputError

_TEXT_COLUMNS = (
    *("model", "revision", "item", "id", "segment", "recording"),
    *("text", "word", "phrase", "lemma", "dataset", "measure", "hypothesis", "top"),
    *("label", "class", "actual", "predicted", "tied", "revision_a", "revision_b"),
    *("speaker", "group", "phone", "edited_word"),
)


@dataclass(frozen=True, init=False)
class Results:
    """A run folder's tables. Reading them needs nothing but the folder."""

    folder: Path

    def __init__(self, folder: str | PathLike[str]) -> None:
        object.__setattr__(self, "folder", Path(folder).expanduser())

    def table(self, name: str) -> pd.DataFrame:
        """A table such as `effects`, `items` or `logits`. A word such as "null" stays text."""
        if (path := self.folder / f"{name}.parquet").exists():
            return pd.read_parquet(path)
        if (path := self.folder / f"{name}.csv").exists():
            text = dict.fromkeys(_TEXT_COLUMNS, str)
            return pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
        files = [file for file in self.folder.glob("*") if file.suffix in (".csv", ".parquet")]
        tables = ", ".join(sorted({file.stem for file in files}))
        if not tables:
            raise InputError(f"There are no results in {self.folder.resolve()}. Check the path.")
        raise InputError(f"{self.folder} has no table '{name}'. It has: {tables}.")
