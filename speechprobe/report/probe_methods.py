"""How the probes of a layer profile were fitted and scored, in words for a paper."""

import pandas as pd


def describe_probes(
    layers: pd.DataFrame, folds: int, share_of: int | None, tracks_pitch: bool = True
) -> str:
    """For a table like layers.csv. Balanced classes had equal shares of `share_of` units."""
    metrics, controls, labels = (set(layers[name]) for name in ("metric", "control", "label"))
    samples = "; ".join(
        f"{row.label}: {row.units:,} units"
        + f" in {row.classes} classes" * bool(row.classes)
        + f", each a {row.stand_in}" * bool(row.stand_in)
        + f", {row.groups:,} {row.held_out}s"
        for row in layers.drop_duplicates("label").itertuples()
    )
    sentences = {
        "Categorical labels were probed by multinomial logistic regression.": "accuracy" in metrics,
        "Numeric labels were probed by ridge regression.": "r2" in metrics,
        f"Up to {folds} folds held out whole groups ({samples}).": True,
        f"No class had more than an equal share of {share_of or 0:,} units.": (
            bool(share_of) and "accuracy" in metrics
        ),
        "Standardising and the choice of the L2 penalty used the training folds alone. The"
        " baseline is the commonest class, or the mean, of the units scored.": True,
        "The acoustic baseline was the same probe on the mean of 40 log-mel bands over each third"
        " of the unit.": "acoustic" in controls,
        "F0 was the median over a unit's voiced frames, in semitones, by the autocorrelation"
        " method of Boersma (1993).": "f0" in labels and tracks_pitch,
        "Selectivity, after Hewitt and Liang (2019), is accuracy less that on a control task which"
        " gives each word type, or each phone of a word type, one random class.": (
            "selectivity" in metrics
        ),
        "Description length is the online code of Voita and Titov (2020), over doubling numbers of"
        " whole groups.": "compression" in metrics,
        "Intervals are 95% t intervals from a jackknife over groups, with the variance doubled"
        " because folds share training data. Claims about the best layer are Bonferroni-corrected"
        " for the number of layers, or of pairs of layers, and not for labels or models.": True,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
