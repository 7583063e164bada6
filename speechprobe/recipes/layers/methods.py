"""How an analysis of layers was made, in words for a paper."""

from collections.abc import Mapping

import pandas as pd

from speechprobe import __version__
from speechprobe.recipes.layers.planning import is_of_phones
from speechprobe.recipes.layers.settings import LayerSettings

REFERENCES = {
    "Boersma (1993)": "Boersma, P. (1993). Accurate short-term analysis of the fundamental"
    " frequency and the harmonics-to-noise ratio of a sampled sound. Proceedings of the Institute"
    " of Phonetic Sciences, Amsterdam, 17.",
    "Hewitt and Liang (2019)": "Hewitt, J. and Liang, P. (2019). Designing and interpreting probes"
    " with control tasks. EMNLP-IJCNLP.",
    "Kornblith et al. (2019)": "Kornblith, S., Norouzi, M., Lee, H. and Hinton, G. (2019)."
    " Similarity of neural network representations revisited. ICML.",
    "Voita and Titov (2020)": "Voita, E. and Titov, I. (2020). Information-theoretic probing with"
    " minimum description length. EMNLP.",
}


def methods(
    settings: LayerSettings,
    tables: Mapping[str, pd.DataFrame],
    dtypes: Mapping[str, str],
    units: pd.DataFrame,
) -> str:
    """`dtypes` is each model's precision, and `units` are those that were read."""
    similarity, is_timed = tables["similarity"], "start" in units
    is_imported = is_timed and all(segment.alignment.is_imported for segment in units["source"])
    models = similarity[["model_a", "revision_a"]].drop_duplicates().itertuples(index=False)
    named = ", ".join(
        f"{model} (revision {revision[:12]}, {dtypes[model]})" for model, revision in models
    )
    components, kind = set(similarity["component_a"]), "phone" if is_of_phones(settings) else "word"
    times = "the user's own" if is_imported else "from forced alignment"
    sentences = {
        f"Vectors were read from {named} at {len(units):,} {kind}s of"
        f" {units['segment'].nunique():,} segments, at each block's output (the last after the"
        " final norm) and at the first block's input.": True,
        f"Times were {times}.": is_timed,
        f"Whisper's window was '{settings.window}', and not its padded 30 s.": (
            settings.window != "pad" and "encoder" in components
        ),
        f"An encoder's vector was the mean of the {kind}'s frames.": "encoder" in components,
        "A decoder's or language model's was the state at the word's last token, given the text"
        " before it.": bool(components - {"encoder"}),
    }
    if "layers" in tables:
        sentences |= _of_probes(settings, tables["layers"])
    sentences |= {
        "Similarity is linear centred kernel alignment, after Kornblith et al. (2019), with the"
        f" unbiased estimator, on the standardised vectors of {similarity['units'].iloc[0]:,}"
        " units.": True,
        f"The tables were made with speechprobe {__version__} and seed {settings.seed}.": True,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _of_probes(settings: LayerSettings, layers: pd.DataFrame) -> dict[str, bool]:
    metrics, controls, labels = (set(layers[name]) for name in ("metric", "control", "label"))
    samples = "; ".join(
        f"{row.label}: {row.units:,} units"
        + f" in {row.classes} classes" * bool(row.classes)
        + f", each a {row.stand_in}" * bool(row.stand_in)
        + f", {row.groups:,} {row.held_out}s"
        for row in layers.drop_duplicates("label").itertuples()
    )
    revision = settings.untrained_revision
    twins = f"its revision {revision}" if revision else f"fresh weights, {settings.twins} seed(s)"
    return {
        "Categorical labels were probed by multinomial logistic regression.": "accuracy" in metrics,
        "Numeric labels were probed by ridge regression.": "r2" in metrics,
        f"Up to {settings.folds} folds held out whole groups ({samples}).": True,
        f"No class had more than an equal share of {settings.max_units:,} units.": (
            settings.balance and "accuracy" in metrics
        ),
        "Standardising and the choice of the L2 penalty used the training folds alone. The"
        " baseline is the commonest class, or the mean, of the units scored.": True,
        "The acoustic baseline was the same probe on the mean of 40 log-mel bands over each third"
        " of the unit.": "acoustic" in controls,
        "F0 was the median over a unit's voiced frames, in semitones, by the autocorrelation"
        " method of Boersma (1993).": "f0" in labels and not settings.items,
        f"Each model's untrained twin was its architecture with {twins}.": "untrained" in controls,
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
