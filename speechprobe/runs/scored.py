"""scored.csv: the user's own rows, each with a logit for every key and layer."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.io.files import digest_bytes
from speechprobe.keys import KEY_COLUMNS

KIND = "scores"
SCORE_COLUMNS = [*KEY_COLUMNS, "layer", "logit", "in_training", "dropped"]


def with_rows(
    rows: pd.DataFrame, scores: pd.DataFrame, columns: Sequence[str] = SCORE_COLUMNS
) -> pd.DataFrame:
    """Each of `rows` beside its scores, in their order. Both are indexed by item.

    A column of the user's keeps its name, unless it is one of `columns`: then it gets `items_`
    in front. Any other of ours, such as `duration`, gives way to theirs.
    """
    rows = rows.rename(columns=lambda name: f"items_{name}" if name in columns else name)
    scores = scores.assign(item=scores.index)
    scores = scores.iloc[rows.index.get_indexer(scores.index).argsort(kind="stable")]
    others = [name for name in scores.columns if name not in (*columns, *rows.columns)]
    parts = rows.loc[scores.index], scores[[*columns, *others]]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def scores_digest(folder: Path) -> str:
    """A hash of the file whose logits people's responses are joined to; empty if there is none."""
    files = [folder / "scored.csv", folder / "logits.parquet"]
    return next((digest_bytes(file.read_bytes()) for file in files if file.exists()), "")


def read_scored(folder: Path) -> pd.DataFrame:
    """scored.csv, with the user's columns as text. A row with no logit has `dropped`."""
    if not (path := folder / "scored.csv").exists():
        raise InputError(f"{folder} has no scored.csv. Run `apply` first.")
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return table.assign(
        seed=table["seed"].astype(int),
        layer=pd.to_numeric(table["layer"]).astype("Int64"),
        logit=pd.to_numeric(table["logit"]).astype(float),
        in_training=table["in_training"].str.lower() == "true",
    )
