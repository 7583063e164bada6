"""The Python API. Keyword settings have the names of the flags, with `_` for `-`."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from corpora.errors import InputError
from speechprobe.study.prediction.steps import predict_responses
from speechprobe.study.settings import Settings
from speechprobe.study.steps import Step, perform
from speechprobe.study.study_file import gather_settings
from speechprobe.study.word_vectors import WordVectors, read_words

__all__ = ["InputError", "Results", "WordVectors", "predict", "run", "word_vectors"]

PathName = str | PathLike[str]

_TEXT_COLUMNS = (
    *("model", "revision", "item", "id", "segment", "recording"),
    *("text", "word", "phrase", "dataset", "measure"),
)


@dataclass(frozen=True)
class Results:
    """A run folder."""

    folder: Path

    def table(self, name: str) -> pd.DataFrame:
        """A table such as `effects`, `items` or `logits`. A word such as "null" stays text."""
        if name == "logits":
            return pd.read_parquet(self.folder / "logits.parquet")
        path = self.folder / f"{name}.csv"
        if not path.exists():
            tables = ", ".join(sorted(file.stem for file in self.folder.glob("*.csv")))
            raise InputError(f"{self.folder} has no table '{name}'. It has: {tables}.")
        return pd.read_csv(
            path, dtype=dict.fromkeys(_TEXT_COLUMNS, str), keep_default_na=False, na_values=[""]
        )


def run(study: PathName | None = None, *, until: Step = "run", **settings: Any) -> Results:
    """Run a study, as the command named by `until` does: align, probe, analyze, report or run."""
    if until not in ("align", "probe", "analyze", "report", "run"):
        raise InputError(
            f"There is no step '{until}'. Choose align, probe, analyze, report or run."
        )
    return Results(perform(until, gather_settings(Path(study) if study else None, settings)).folder)


def predict(study: PathName | None = None, **settings: Any) -> Results:
    """Predict human responses from vectors, as the `predict` command does."""
    return Results(
        predict_responses(gather_settings(Path(study) if study else None, settings)).folder
    )


def word_vectors(
    texts: Sequence[str],
    model: PathName,
    *,
    audio: Sequence[PathName] | None = None,
    word: str | None = None,
    **settings: Any,
) -> WordVectors:
    """Every layer's vector at each word of `texts`, or at each use of `word`.

    A speech model needs `audio`, one file for each text.
    """
    if isinstance(texts, str) or isinstance(audio, str | PathLike):
        raise InputError("Give `texts` and `audio` as lists, even for one sentence.")
    checked = Settings.checked(gather_settings(None, {"model": [model], **settings}))
    return read_words(
        texts, None if audio is None else [Path(file) for file in audio], word, checked
    )
