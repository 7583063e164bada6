"""Effects over training: the same items, probed at each checkpoint of one model."""

from collections.abc import Mapping

import pandas as pd

from speechprobe.keys import KEY_COLUMNS, NONE
from speechprobe.recipes.verb_particle.statistics.fits import Tables
from speechprobe.recipes.verb_particle.statistics.formulas import PAPER_FORMULA
from speechprobe.recipes.verb_particle.statistics.predictors import PREDICTORS

Checkpoint = tuple[str, str]  # a model and its revision
TokensSeen = Mapping[Checkpoint, int]

SERIES = ["model", "component", "experiment"]
_ESTIMATES = ["mean", "q2.5", "q97.5", "logit_sd", "exploratory"]


def is_earlier_checkpoint(checkpoint: Checkpoint, tokens_seen: TokensSeen) -> bool:
    seen = tokens_seen.get(checkpoint)
    return seen is not None and any(
        model == checkpoint[0] and tokens > seen for (model, _), tokens in tokens_seen.items()
    )


def slopes_over_training(tables: Tables, tokens_seen: TokensSeen) -> pd.DataFrame:
    """Both slopes at each layer and checkpoint, for models that have several checkpoints."""
    if not tokens_seen or "effects" not in tables:
        return pd.DataFrame()
    effects = tables["effects"]
    is_wanted = (
        (effects[["control", "variant"]] == NONE).all(axis=1)
        & (effects["formula"] == PAPER_FORMULA)
        & effects["term"].isin(PREDICTORS)
    )
    checkpoints = pd.DataFrame(
        [(*checkpoint, tokens) for checkpoint, tokens in tokens_seen.items()],
        columns=["model", "revision", "tokens_seen"],
    )
    accuracies = tables["probes"][[*KEY_COLUMNS, "layer", "accuracy"]]
    rows = effects[is_wanted].merge(checkpoints).merge(accuracies)
    rows = rows[rows.groupby(SERIES)["revision"].transform("nunique") > 1]
    ordered = rows.sort_values([*SERIES, "tokens_seen", "layer"], ignore_index=True)
    return ordered[[*KEY_COLUMNS, "tokens_seen", "layer", "term", *_ESTIMATES, "accuracy"]]
