"""The answers of R, and the tables that they are for."""

from pathlib import Path

from speechprobe.recipes.verb_particle.statistics.logit_tables import read_logits
from speechprobe.recipes.verb_particle.statistics.predictors import add_predictors

REFERENCE = Path(__file__).parents[1] / "reference"


def reference_rows(shared):
    [rows] = read_logits(shared / "stats/logits.csv.gz", []).values()
    return add_predictors(rows, rows["item"])[0]
