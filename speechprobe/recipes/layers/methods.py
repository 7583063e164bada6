"""How an analysis of layers was made, in words for a paper."""

from collections.abc import Mapping

import pandas as pd

from speechprobe import __version__
from speechprobe.keys import short_revision
from speechprobe.recipes.layers.planning import is_of_phones
from speechprobe.recipes.layers.settings import LayerSettings
from speechprobe.report.probe_methods import describe_probes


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
        f"{model} (revision {short_revision(revision)}, {dtypes[model]})"
        for model, revision in models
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
    share_of = settings.max_units if settings.balance else None
    revision = settings.untrained_revision
    twins = f"its revision {revision}" if revision else f"fresh weights, {settings.twins} seed(s)"
    return {
        describe_probes(layers, settings.folds, share_of, tracks_pitch=not settings.items): True,
        f"Each model's untrained twin was its architecture with {twins}.": (
            "untrained" in set(layers["control"])
        ),
    }
