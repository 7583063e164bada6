"""Statistics across keys, always joined on the items that the keys share."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from corpora.errors import UnusableError
from speechprobe.recipes.verb_particle.statistics.fits import Collector, Tables
from speechprobe.recipes.verb_particle.statistics.formulas import PAPER_FORMULA, design_of
from speechprobe.recipes.verb_particle.statistics.predictors import PREDICTORS
from speechprobe.runs.keys import CONDITION_COLUMNS, KEY_COLUMNS, Key
from speechprobe.stats.mixed import fit_mixed_model, summarise

_SLOPES = ["freq", "predic", "freq:predic"]
_OTHER_VIEW = ["other_model", "other_revision", "other_component"]


def subtract_twins(trained: pd.DataFrame, twins: Sequence[pd.DataFrame], seed: int = 0) -> Tables:
    """Trained minus untrained slopes by layer, in SDs of each model's own logit.

    The mixed model is fitted to each item's difference, so noise that the models share cancels.
    The error of the mean slope over the twins' seeds is then added to the draws.
    """
    found = Collector()
    rng = np.random.default_rng(seed)
    for layer, rows in trained.groupby("layer"):
        with found.attempt("trained minus untrained", layer):
            rows = rows.set_index("item")
            columns = [
                rows["logit"],
                *(t[t["layer"] == layer].set_index("item")["logit"] for t in twins),
            ]
            logits = pd.concat(columns, axis=1, join="inner", ignore_index=True)
            if not (logits.std() > 0).all():
                raise UnusableError("a model's logit is constant, or the models share no items")
            scaled = ((logits - logits.mean()) / logits.std()).to_numpy()
            shared = rows.loc[logits.index].assign(logit=scaled[:, 0] - scaled[:, 1:].mean(axis=1))
            design = design_of(PAPER_FORMULA, shared)
            posterior = fit_mixed_model(design, seed)
            draws = np.column_stack([posterior.of(term) for term in _SLOPES])
            if len(twins) > 1:
                slopes = np.linalg.lstsq(design.matrix, scaled[:, 1:])[0][
                    [*map(design.terms.index, _SLOPES)]
                ]
                draws += (
                    rng.standard_normal(draws.shape)
                    * slopes.std(axis=1, ddof=1)
                    / np.sqrt(len(twins))
                )
            found.add(
                "differences", summarise(_SLOPES, draws).assign(twins=len(twins)), layer=layer
            )
    return found.tables()


def agreement(last_layers: Mapping[Key, pd.Series], phrases: pd.Series) -> pd.DataFrame:
    """How closely two views of the same items agree: by item, by phrase, and within phrases."""
    rows = []
    for first, second in combinations(last_layers, 2):
        pair = pd.concat(
            [last_layers[first], last_layers[second]], axis=1, join="inner", ignore_index=True
        )
        if first.experiment != second.experiment or len(pair) < 3:
            continue
        by_phrase = pair.groupby(phrases[pair.index].to_numpy())
        levels = (pair, by_phrase.mean(), pair - by_phrase.transform("mean"))
        rows.append(
            (
                *first,
                *second.checkpoint,
                second.component,
                len(pair),
                *(level.corr().iloc[0, 1] for level in levels),
            )
        )
    return pd.DataFrame(
        rows, columns=[*KEY_COLUMNS, *_OTHER_VIEW, "items", "r_items", "r_phrases", "r_within"]
    )


def compared_keys(agreements: pd.DataFrame) -> list[tuple[Key, Key]]:
    """The two views in each row of the `agreement` table."""
    firsts, seconds = (
        [Key(*row) for row in agreements[columns].itertuples(index=False)]
        for columns in (KEY_COLUMNS, [*_OTHER_VIEW, *KEY_COLUMNS[len(_OTHER_VIEW) :]])
    )
    return list(zip(firsts, seconds, strict=True))


def last_layer_slopes(effects: pd.DataFrame, formula: str = PAPER_FORMULA) -> pd.DataFrame:
    """The two slopes from which verdicts come, with `in_sds`, their size in SDs of the logit."""
    if effects.empty:
        return effects
    is_wanted = (
        ~effects["exploratory"] & (effects["formula"] == formula) & effects["term"].isin(PREDICTORS)
    )
    return effects[is_wanted].assign(in_sds=lambda rows: rows["mean"] / rows["logit_sd"])


def ranges(effects: pd.DataFrame) -> pd.DataFrame:
    """The spread of each last-layer slope over boundary variants, and over each control's seeds."""
    slopes = last_layer_slopes(effects)
    if slopes.empty:
        return slopes
    slopes = slopes.assign(over=slopes["control"].where(slopes["variant"] == "none", "boundaries"))
    slopes = slopes[slopes["over"].isin(["boundaries", "resampled", "shuffled", "untrained"])]
    return (
        slopes.groupby([*CONDITION_COLUMNS, "over", "term"], sort=False)
        .agg(
            fits=("mean", "size"),
            lowest=("mean", "min"),
            highest=("mean", "max"),
            lowest_in_sds=("in_sds", "min"),
            highest_in_sds=("in_sds", "max"),
        )
        .reset_index()
    )
