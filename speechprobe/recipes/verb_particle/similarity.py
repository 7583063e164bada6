"""Scoring test items by their similarity to the same word outside the pattern.

It takes the probe's place where the word that is read varies, and fills the same tables.
"""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from corpora.errors import InputError
from speechprobe.analyses.probes import REPLICATES, random_projection
from speechprobe.analyses.resemblance import Codes, Floats, References, standardised
from speechprobe.engine.activations import Activations
from speechprobe.keys import Key
from speechprobe.recipes.verb_particle.verdict.case import phrase_means

POINTS = 100  # for a cosine of 1
TOO_FEW = "too few uses of its word outside the pattern could be read"

_MIN_READ = 3  # references of a word


def score_similarity(
    activations: Activations, key: Key, controls: Collection[str], seed: int, projection_width: int
) -> tuple[list[dict[str, Any]], pd.DataFrame, dict[str, str]]:
    """A record for each layer, the scores, and the reason that any test item has none."""
    units = activations.units
    is_reference = units["role"] == "reference"
    sizes = units["word"][is_reference].value_counts()
    words = sizes.index[sizes >= _MIN_READ].sort_values()
    is_known = units["word"].isin(words)
    known, test = (activations.where(is_known & part) for part in (is_reference, ~is_reference))
    if len(words) < 2 or not test:
        raise InputError(
            f"Similarity needs two or more bracketed words, and {key.model} could read"
            f" {len(words)}. Lower --min-per-phrase, or write the one word in the brackets."
        )
    of_known, of_test = (words.get_indexer(pd.Index(p.units["word"])) for p in (known, test))
    records, tables = [], []
    for layer in range(activations.layers):
        vectors, tested = standardised(known.layer(layer), test.layer(layer))
        references = References.of(vectors, of_known)
        names = {"control": key.control, "seed": key.seed, "layer": layer}
        quality = {"accuracy": references.accuracy(), "positives": len(known), "converged": True}
        records.append(names | quality)
        scores = POINTS * references.excess(normalize(tested), of_test).astype(float)
        tables.append(pd.DataFrame({**names, "item": test.units["item"], "logit": scores}))
    for control in filter(controls.__contains__, ("shuffled", "dimensions")):
        if each := [
            *_replicates(control, vectors, of_known, tested, of_test, seed, projection_width)
        ]:
            means = phrase_means(pd.DataFrame(np.column_stack(each)), test.units["phrase"])
            rows = means.rename_axis("phrase").melt(None, None, "seed", "logit", ignore_index=False)
            rows = rows.reset_index().astype({"seed": int})
            tables.append(rows.assign(control=control, layer=layer))
    whole = pd.concat(tables, ignore_index=True).astype({"control": "category", "item": "category"})
    return records, whole, dict.fromkeys(units["item"][~is_known], TOO_FEW)


def _replicates(
    control: str,
    known: Floats,
    of_known: Codes,
    test: Floats,
    of_test: Codes,
    seed: int,
    width: int,
) -> Iterator[Floats]:
    rng = np.random.default_rng([seed, 1])
    if control == "shuffled":
        references, directions = References.of(known, of_known), normalize(test)
        for _ in range(REPLICATES[control]):
            yield references.shuffled(rng).excess(directions, of_test)
    elif known.shape[1] > width:
        for number in rng.integers(2**63, size=REPLICATES[control]):
            onto = random_projection(known.shape[1], width, number).astype(known.dtype)
            yield References.of(known @ onto, of_known).excess(normalize(test @ onto), of_test)
