"""`analyze --logits` on the reference table, and on a simulated one of the paper's size."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import run_cli
from benchmarks.reference import data_parser

PHRASES, ITEMS, LAYERS = 4_081, 20, 32


def simulate() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    together = np.exp(rng.normal(9, 2, PHRASES)).astype(int) + 1
    verb = together + np.exp(rng.normal(12, 2, PHRASES)).astype(int) + 1
    phrase, item, layer = (axis.ravel() for axis in np.indices((PHRASES, ITEMS, LAYERS)))
    slope = -0.3 * layer / LAYERS
    logit = (
        slope * np.log(together)[phrase]
        + rng.normal(0, 2, PHRASES)[phrase]
        + rng.normal(8, 1.5, len(layer))
    )
    columns = {
        "item": phrase * ITEMS + item,
        "phrase": pd.Categorical.from_codes(phrase, [f"v{i} up" for i in range(PHRASES)]),
    }
    counts = {"phrase_count": together[phrase], "verb_count": verb[phrase]}
    return pd.DataFrame({**columns, "layer": layer, "logit": logit.round(4), **counts})


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        large = Path(scratch, "large.csv")
        simulate().to_csv(large, index=False)
        costs = {
            name: run_cli("analyze", "--logits", table, "--out", Path(scratch, name))
            for name, table in (("reference", data / "stats/logits.csv.gz"), ("paper-size", large))
        }
    for name, cost in costs.items():
        print(f"{name}: {cost}")


if __name__ == "__main__":
    main()
