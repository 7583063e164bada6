"""How a prediction run's numbers were made, in words for a paper."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from speechprobe import __version__
from speechprobe.analyses.encoding.scoring import GROUPS
from speechprobe.recipes.prediction.scoring import ModelScores
from speechprobe.recipes.prediction.settings import PredictionSettings

_PUBLISHED = {
    "naturalstories": "Natural Stories (Futrell et al., 2021)",
    "naturalstories-fmri": "fMRI of Natural Stories (Shain et al., 2020)",
    "provo": "Provo (Luke and Christianson, 2018)",
    "dundee": "Dundee (Kennedy et al., 2003)",
    "pereira": "fMRI of sentences (Pereira et al., 2018)",
}


def methods(
    settings: PredictionSettings, noted: Mapping[str, Any], models: list[ModelScores]
) -> str:
    dtypes, is_spoken = " or ".join(noted["dtypes"]), noted.get("is_spoken", False)
    others = ["position", *["log duration"] * is_spoken, *settings.covariate]
    has_twins = any((scored.scores["control"] == "untrained").any() for scored in models)
    is_current = [scored.gains is not None for scored in models]
    seeds = "one seed" if settings.twins == 1 else f"averaged over {settings.twins} seeds"
    revision = settings.untrained_revision
    twin = f"its revision {revision}" if revision else f"its architecture untrained ({seeds})"
    datasets = {name for scored in models for name in scored.scores["dataset"]}
    published = [source for name, source in _PUBLISHED.items() if name in datasets]
    sentences = {
        "The design is after Lin and Schuler (n.d.).": True,
        f"Published responses came from {' and '.join(published)}.": bool(published),
        f"Responses were regressed on the last-layer vector ({dtypes}) at each word's last"
        " token, with the text so far as context, and on baseline predictors: position, and length"
        " where the units are sentences.": not settings.items,
        f"Responses were regressed on each layer's vector ({dtypes}) at the item's word, and on"
        f" baseline predictors: {', '.join(others)}. Items with the same words, or of the same"
        " item set, were one text.": bool(settings.items),
        "Every fit, the baseline's too, also held the mean log-mel spectrum of each third of the"
        " word, penalised as the vectors were. An encoder's vector was the mean of the word's"
        f" frames, and Whisper's window was '{settings.window}'.": is_spoken,
        "For the gain, the baseline also held the length, log frequency and punctuation of each"
        " unit and the two before it.": any(is_current),
        "For time series, all predictors were convolved with a double-gamma response.": noted.get(
            "has_time_series", False
        ),
        f"Up to {settings.folds} folds held out whole texts. Scaling and the ridge penalty were"
        " fitted within the training folds. Pearson's r is over single responses, centred within"
        " each fold and averaged over regions.": True,
        f"Each model's twin was {twin}.": has_twins,
        f"Intervals are t intervals from a jackknife over up to {GROUPS} groups of texts, each left"
        " out of both fitting and scoring.": any(is_current),
        "The contribution's is a prediction interval over seeds too, whose variance is the larger"
        " of that between twins and that from a jackknife over a twin's dimensions.": (
            any(is_current) and has_twins
        ),
        "Scores kept from speechprobe 0.1.0 have intervals from 1,000 bootstrap samples of texts,"
        " with the fits held fixed.": not all(is_current),
        f"The tables were made with speechprobe {__version__} and seed {settings.seed}.": True,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def format_1_caution(scores: pd.DataFrame) -> str:
    """What is wrong with scores that are kept from a format 1 folder."""
    shifted = ""
    if (scores["dataset"] == "naturalstories").any():
        shifted = " Natural Stories' times may be one word off in them."
    return (
        f"The scores of {', '.join(scores['model'].unique())} are from speechprobe 0.1.0. Their"
        " intervals are too narrow, as they leave out refitting and seeds, and they have no gain"
        f" over the strong baseline.{shifted} Run `predict` again with the models at hand."
    )
