"""Statistics across keys."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import pandas as pd

from speechprobe.keys import CONDITION_COLUMNS, KEY_COLUMNS, Key
from speechprobe.recipes.verb_particle.statistics.fits import Collector, Tables
from speechprobe.recipes.verb_particle.statistics.formulas import PAPER_FORMULA
from speechprobe.recipes.verb_particle.statistics.predictors import PREDICTORS
from speechprobe.recipes.verb_particle.verdict import Measurement
from speechprobe.recipes.verb_particle.verdict.slopes import INTERACTION, Slopes
from speechprobe.stats.estimates import Estimate, beyond_repeats

_OTHER_VIEW = ["other_model", "other_revision", "other_component"]


def subtract_twins(trained: pd.DataFrame, twins: Sequence[pd.DataFrame]) -> Tables:
    """Trained minus untrained slopes by layer, in SDs of each model's own logit.

    The interval is the verdict's: clustered by lemma, and a prediction interval over the twins.
    """
    found = Collector()
    for layer, rows in trained.groupby("layer"):
        with found.attempt("trained minus untrained", layer):
            model, *others = (
                Slopes(Measurement(logits.assign(outcome=logits["logit"])))
                for logits in (rows, *(twin[twin["layer"] == layer] for twin in twins))
            )
            differences = [
                _summary(term, beyond_repeats(model.of(term), [twin.of(term) for twin in others]))
                for term in (*PREDICTORS, INTERACTION)
            ]
            table = pd.DataFrame(differences).assign(twins=len(twins))
            found.add("differences", table, layer=layer)
    return found.tables()


def _summary(term: str, estimate: Estimate) -> dict[str, object]:
    above_zero = 1 - estimate.p / 2 if estimate.value > 0 else estimate.p / 2
    ends = {"q2.5": estimate.low, "q97.5": estimate.high}
    return {"term": term, "mean": estimate.value, "sd": estimate.se, **ends, "p_gt_0": above_zero}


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
    is_variant = (slopes["control"] == "none") & (slopes["variant"] != "none")
    slopes = slopes.assign(over=slopes["control"].mask(is_variant, "boundaries"))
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
