"""The verdict: whether an outcome depends on a phrase's frequency or predictability.

`judge` is a pure function from tables to tables. It knows the outcome only as a column of numbers,
so a probe's logit and an intervention's effect go through the same rules.
"""

from speechprobe.recipes.verb_particle.verdict.case import Case, Measurement, Refit
from speechprobe.recipes.verb_particle.verdict.rules import judge

__all__ = ["Case", "Measurement", "Refit", "judge"]
