"""The answers of R, and the tables that they are for."""

from pathlib import Path

import pandas as pd

from speechprobe.recipes.verb_particle.statistics.predictors import add_predictors

REFERENCE = Path(__file__).parents[1] / "reference"


def reference_rows(shared):
    rows = pd.read_csv(shared / "stats/logits.csv.gz", dtype={"phrase": "category"})
    return add_predictors(rows, rows["item"])[0]
