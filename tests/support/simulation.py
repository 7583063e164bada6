"""Simulated studies with a known truth, for measuring how often the verdict is wrong.

The constants are those of Pythia-70M's last layer on the reference text.
"""

import numpy as np
import pandas as pd

_FORMS = np.array([121, 68, 56, 34, 12]) / 291  # the shares of lemmas with 1 to 5 phrases
_PHRASE_SHARE = 0.73  # of the outcome's variance
_LEMMA_SHARE = 0.83  # of the variance between phrases


def simulate_items(
    rng: np.random.Generator, phrases: int, freq: float = 0, predic: float = 0, verb: float = 0
) -> pd.DataFrame:
    """The items of a `Measurement`. Effects are in SDs of the noise for each SD of their cause."""
    forms = rng.choice(np.arange(1, 6), phrases, p=_FORMS)
    lemma = np.repeat(np.arange(phrases), forms)[:phrases]

    def by_lemma_and_phrase(lemma_share: float) -> np.ndarray:
        shared, single = rng.standard_normal((2, phrases))
        return np.asarray(np.sqrt(lemma_share) * shared[lemma] + np.sqrt(1 - lemma_share) * single)

    # Counts are skewed, and a lemma with more forms is a commoner one.
    commonness = 0.5 * (forms[lemma] - 3) / 1.25 + 0.87 * by_lemma_and_phrase(0.25)
    together = np.round(np.exp(1.55 + np.logaddexp(0, 0.9 + 1.6 * commonness)))
    other_uses = np.ceil(np.exp(3.9 + 0.77 * np.log(together) + 1.45 * by_lemma_and_phrase(0.8)))
    table = pd.DataFrame(
        {
            "phrase": [f"verb{verb}form{form} up" for form, verb in enumerate(lemma)],
            "lemma": [f"verb{verb}" for verb in lemma],
            "phrase_count": together.astype(int),
            "verb_count": (together + other_uses).astype(int),
            "freq": np.log(together),
            "predic": np.log(together / other_uses),
            "outcome": np.sqrt(_PHRASE_SHARE) * by_lemma_and_phrase(_LEMMA_SHARE),
        }
    )
    items = table.loc[table.index.repeat(table["phrase_count"].clip(upper=20))]
    causes = np.column_stack([items["freq"], items["predic"], np.log(items["verb_count"])])
    effects = (causes - causes.mean(axis=0)) / causes.std(axis=0) @ [freq, predic, verb]
    noise = np.sqrt(1 - _PHRASE_SHARE) * rng.standard_normal(len(items))
    return items.assign(outcome=items["outcome"] + effects + noise).reset_index(drop=True)
