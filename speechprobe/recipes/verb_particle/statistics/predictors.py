"""Frequency and predictability, from a phrase's two counts."""

import numpy as np
import pandas as pd

from corpora.ledger import Ledger

PREDICTORS = {"freq": "frequency", "predic": "predictability"}


def with_counts(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that can be fitted, out of all that were scored."""
    usable = rows.dropna(subset=list(PREDICTORS))
    return usable.astype(dict.fromkeys(("phrase_count", "verb_count"), "int64"))


def predictors_by_phrase(counts: pd.DataFrame) -> pd.DataFrame:
    """`freq` and `predic` for those phrases of a table of counts that have them."""
    usable, _ = add_predictors(counts.assign(logit=0.0, layer=0), counts["phrase"])
    return usable.set_index("phrase")[list(PREDICTORS)]


def add_predictors(
    rows: pd.DataFrame, ids: pd.Series, lead: str = "verb"
) -> tuple[pd.DataFrame, Ledger]:
    """The rows that have a logit and finite predictors. `ids` names each row for the ledger.

    `lead` is what the reasons call the words before the bracket.
    """
    together, verb = rows["phrase_count"], rows["verb_count"]
    without = verb - together
    faults = {
        "phrase is missing": rows["phrase"].isna(),
        "logit or layer is missing or infinite": ~np.isfinite(rows["logit"]) | rows["layer"].isna(),
        "phrase is not in the counts": ~(together > 0) | ~np.isfinite(verb),
        f"{lead} never occurs without the target word, so predictability is infinite": without == 0,
        f"{lead}'s count is below the phrase's": without < 0,
    }
    ledger = Ledger("analyze", "items")
    usable = pd.Series(True, rows.index)
    for reason, applies in faults.items():
        ledger.drop_all(map(str, ids[usable & applies]), reason)
        usable &= ~applies
    ledger.kept = int(usable.sum())
    whole = dict.fromkeys(("layer", "phrase_count", "verb_count"), "int64")
    together, without = together[usable], without[usable]
    predictors = {"freq": np.log(together), "predic": np.log(together / without)}
    return rows[usable].astype(whole).assign(**predictors), ledger
