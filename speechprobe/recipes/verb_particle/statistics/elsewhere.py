"""A single phrase against the same word elsewhere. One phrase has no slope to fit."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpora.errors import UnusableError
from speechprobe.stats.clustered import ClusteredRegression

ONE_PHRASE = "a single phrase cannot show how the score varies with frequency"

_MIN_RECORDINGS = 8
_MIN_ITEMS = 5


def is_in_phrase(rows: pd.DataFrame) -> NDArray[np.bool_]:
    """The other rows' phrase is the word alone, in brackets."""
    return ~rows["phrase"].str.fullmatch(r"\[.*\]").to_numpy(bool)


def compare_with_elsewhere(rows: pd.DataFrame) -> pd.DataFrame:
    """By layer, the phrase's mean logit less that of the other rows, with its 95% interval.

    Errors are clustered by recording or document, or by segment if there are only a few of those.
    """
    by = "recording" if rows["recording"].nunique() >= _MIN_RECORDINGS else "segment"
    table = []
    for layer, at_layer in rows.groupby("layer"):
        inside, logits = is_in_phrase(at_layer), at_layer["logit"].to_numpy()
        if min(inside.sum(), (~inside).sum()) < _MIN_ITEMS:
            raise UnusableError(f"it needs {_MIN_ITEMS} uses in the phrase and as many elsewhere")
        matrix = np.column_stack([np.ones(len(inside)), inside.astype(float)])
        fit = ClusteredRegression(matrix, logits, np.arange(len(inside)), at_layer[by])
        difference = fit.estimate(1)
        table.append(
            {
                "layer": layer,
                "logit": logits[inside].mean(),
                "logit_elsewhere": logits[~inside].mean(),
                "difference": difference.value,
                "low": difference.low,
                "high": difference.high,
                "logit_sd": logits.std(ddof=1),
                "items": inside.sum(),
                "items_elsewhere": (~inside).sum(),
                "clusters": fit.count,
                "clustered_by": by,
            }
        )
    return pd.DataFrame(table)
