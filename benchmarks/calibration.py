"""How often the verdict makes a claim, on simulated studies whose truth is known."""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from threadpoolctl import threadpool_limits

from speechprobe.recipes.verb_particle.verdict import Case, Measurement, judge
from tests.support.simulation import simulate_items

TWIN_SLOPE_SD = 0.09  # between seeds, in SDs of the outcome
STUDIES = {
    "no effect": {},
    "only the verb's frequency, -0.25": {"verb": -0.25},
    "phrase frequency, -0.25": {"freq": -0.25},
    "predictability, -0.25": {"predic": -0.25},
}

Trial = Callable[[np.random.Generator], dict[str, bool]]


def claims(phrases: int, effects: dict[str, float], rng: np.random.Generator) -> dict[str, bool]:
    verdicts, _ = judge(Case(Measurement(simulate_items(rng, phrases, **effects)), permute=False))
    is_claim = verdicts["verdict"].isin(["negative", "positive"])
    return dict(zip(verdicts["term"], is_claim, strict=True))


def controls_passed(rng: np.random.Generator) -> dict[str, bool]:
    """The model is just one more twin, and its placebo has the same true slope of zero."""
    items = simulate_items(rng, 200)
    frequency = (items["freq"] - items["freq"].mean()) / items["freq"].std()
    model, *twins = (
        Measurement(items.assign(outcome=items["outcome"] + slope * frequency + noise))
        for slope, noise in zip(
            rng.normal(0, TWIN_SLOPE_SD, 4), rng.normal(0, 0.5, (4, len(items))), strict=True
        )
    )
    placebos = {"the": Measurement(simulate_items(rng, 200))}
    _, checks = judge(Case(model, twins=twins, placebos=placebos))
    passed = checks.set_index(["check", "term"])["passed"]
    wanted = [("untrained", "freq"), ("placebo", "predic"), ("permuted", "predic")]
    return {check: passed[check, term] for check, term in wanted}


def report(name: str, trial: Trial, studies: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    rates = []
    for column, hits in pd.DataFrame(trial(rng) for _ in range(studies)).sum().items():
        low, high = binomtest(int(hits), studies).proportion_ci(method="wilson")
        rates.append(f"{column} {hits / studies:.1%} [{low:.1%}, {high:.1%}]")
    print(f"{name}: {'; '.join(rates)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1_000, help="for each line")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with threadpool_limits(1):
        for name, effects in STUDIES.items():
            for phrases in (55, 600):
                trial = partial(claims, phrases, effects)
                report(f"{name}, {phrases} phrases", trial, options.studies, options.seed)
        report("controls passed with no effect", controls_passed, options.studies, options.seed)


if __name__ == "__main__":
    main()
