"""How often similarity gives a verdict where there is no effect, on a finished study's vectors.

    python -m benchmarks.similarity_null RUN

RUN is a study of one model on a pattern whose bracketed word varies. Some of each word's references
stand in for its phrases' items, and frequent phrases keep more of the others than rare ones do.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from speechprobe.analyses.resemblance import References, standardised
from speechprobe.recipes.verb_particle.verdict import Case, Measurement, judge
from speechprobe.runs.results import Results

TRIALS, HELD_OUT, FEWEST, MOST = 200, 5, 5, 15


def references_of(run: Path) -> tuple[np.ndarray, pd.Series]:
    """Their last-layer vectors and their words."""
    tables = (pd.read_parquet(file) for file in (run / "kept").glob("*.parquet"))
    items = next(table for table in tables if "signature" in table).query("role == 'reference'")
    shards = pd.concat(map(pd.read_parquet, run.glob("store/vectors/*/*.parquet"))).set_index("key")
    last = max((name for name in shards if name.isdigit()), key=int)
    vectors = [np.frombuffer(row, "<f4") for row in shards[last][items["signature"]]]
    return np.stack(vectors), items["word"].str.lower().reset_index(drop=True)


def main(run: Path) -> None:
    vectors, words = references_of(run)
    phrases = Results(run).table("phrases").query("control == 'none'")[["phrase", "freq", "predic"]]
    phrases["lemma"] = phrases["phrase"].str.split().str[-1]
    rank = phrases.groupby("lemma")["freq"].max().rank(pct=True)
    kept = words.map(FEWEST + (MOST - FEWEST) * rank).round()
    is_usable = words.map(words.value_counts()) >= HELD_OUT + kept
    rng, found = np.random.default_rng(0), []
    for _ in range(TRIALS):
        order = pd.Series(rng.random(len(words))).groupby(words).rank()
        is_test = is_usable & (order <= HELD_OUT)
        is_known = is_usable & ~is_test & (order <= HELD_OUT + kept)
        of_known, names = pd.factorize(words[is_known])
        of_test = names.get_indexer(words[is_test])
        known, tested = standardised(vectors[is_known], vectors[is_test])
        references, tested = References.of(known, of_known), normalize(tested)
        scores = {
            "similarity": references.excess(tested, of_test),
            "cosine with the centroid": (tested * normalize(references.sums)[of_test]).sum(axis=1),
        }
        for name, outcome in scores.items():
            items = pd.DataFrame({"lemma": words[is_test], "outcome": outcome}).merge(phrases)
            verdicts, _ = judge(Case(Measurement(items), permute=False))
            found.append(verdicts.assign(score=name))
    table = pd.concat(found).eval("slope = estimate / outcome_sd")
    table = table.assign(
        clear_of_zero=table["low"] * table["high"] > 0,
        claimed=table["verdict"].isin(["negative", "positive"]),
    )
    print(table.groupby(["score", "term"])[["slope", "clear_of_zero", "claimed"]].mean().round(3))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
