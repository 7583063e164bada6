"""How far the fast window's vectors are from the padded ones, on a few clips read both ways."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

CHECKED_CLIPS = 5
LOWEST_R, LOWEST_LAST_R = 0.97, 0.99
COLUMNS = ["layer", "clips", "items", "error", "expected_r"]

_REACH_SECONDS = 5  # so that a long recording costs no more than a clip
_LEAST_VARIANCE = 0.1  # of the median dimension's, lest one that barely varies decide the error


@dataclass(frozen=True, eq=False)
class WindowCheck:
    """The mean squared error of each (layer, dimension), over the items of a few clips."""

    clips: int
    items: int
    squared_errors: NDArray[np.float32]

    def table(self, layers: Iterable[NDArray[np.float32]]) -> pd.DataFrame:
        """A row for each of `layers`, whose (item, dimension) vectors give the spread.

        `error` is in SDs between items, and `expected_r` is the correlation with the exact value
        that such an error leaves a probe's logit. Both are NaN if the items do not vary.
        """
        rows = []
        for layer, (squares, vectors) in enumerate(zip(self.squared_errors, layers, strict=True)):
            variances = vectors.var(axis=0)
            least = _LEAST_VARIANCE * np.median(variances)
            error = np.sqrt(np.mean(squares / variances.clip(min=least))) if least else np.nan
            rows.append(
                (layer, self.clips, self.items, float(error), (1 + float(error) ** 2) ** -0.5)
            )
        return pd.DataFrame(rows, columns=COLUMNS)


def units_to_check(units: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """The units of the clips with the lowest keys: a random few, whatever the table's order."""
    firsts = units.iloc[np.argsort(keys)].drop_duplicates("source")[:CHECKED_CLIPS]
    starts = dict(zip(firsts["source"], firsts["start"], strict=True))
    anchors = np.array([starts.get(segment, np.nan) for segment in units["source"]])
    return units[(units["start"] - anchors).abs() <= _REACH_SECONDS]


def window_caution(table: pd.DataFrame, name: str) -> str | None:
    """What to tell the user, if one component's `table` shows a poor agreement."""
    is_last = table["layer"] == table["layer"].max()
    poor = table[table["expected_r"] < np.where(is_last, LOWEST_LAST_R, LOWEST_R)]
    if poor.empty:
        return None
    worst = poor.nsmallest(1, "expected_r").iloc[0]
    return (
        f"--window fast is a poor estimate for {name} on this speech: at layer {worst['layer']:.0f}"
        f" its error is {worst['error']:.2f} of the spread between items. Use --window pad."
    )
