"""What a verdict is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from corpora.errors import UnusableError
from speechprobe.recipes.verb_particle.construction import Wording
from speechprobe.stats.formula import Design


@dataclass(frozen=True)
class Measurement:
    """An outcome for every item.

    `items` has `phrase, lemma, outcome, freq, predic`; the last two are missing where the phrase
    has no usable counts. `resampled` holds replicates in which the measuring instrument, such as a
    probe, was estimated again. Replicates are as `phrase_means` makes them. A `flaw` says why the
    measurement supports no claim.
    """

    items: pd.DataFrame
    resampled: pd.DataFrame | None = None
    flaw: str | None = None


@dataclass(frozen=True)
class Refit:
    """Another formula, on the items that have counts, and its mixed model's `mean, sd` by term."""

    design: Design
    posterior: pd.DataFrame


@dataclass(frozen=True)
class Case:
    """A measurement, and whichever of its controls were run."""

    main: Measurement
    shuffled: pd.DataFrame | None = None  # replicates from instruments that measure nothing
    projected: pd.DataFrame | None = None  # replicates from random projections
    twins: Sequence[Measurement] = ()
    acoustic: Measurement | None = None
    placebos: Mapping[str, Measurement] = field(default_factory=dict)  # by word
    variants: Mapping[str, Measurement] = field(default_factory=dict)  # by way of measuring
    formulas: Mapping[str, Refit | UnusableError] = field(default_factory=dict)  # or why not
    second_counts: pd.DataFrame | None = None  # `freq` and `predic` by phrase, from another source
    permute: bool = True
    seed: int = 0
    wording: Wording = field(default_factory=Wording)


def phrase_means(outcomes: pd.DataFrame, phrases: pd.Series) -> pd.DataFrame:
    """Replicates (phrase, replicate) from outcomes (item, replicate), each in its own SDs."""
    standard = (outcomes - outcomes.mean()) / outcomes.std()
    return standard.groupby(phrases.to_numpy()).mean()
