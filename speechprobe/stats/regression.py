"""Any formula by maximum likelihood, as lme4 fits it: random slopes, and binomial outcomes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from corpora.errors import UnusableError, first_line
from corpora.io.tables import column_name
from speechprobe.stats.estimates import ALPHA
from speechprobe.stats.formula import Design, Family, RandomEffects, build_design, parse_formula
from speechprobe.stats.intercepts import Floats
from speechprobe.stats.laplace import fit_logistic
from speechprobe.stats.reml import fit_linear

FEWEST_LEVELS = 5

_SINGULAR = 1e-3  # an SD, in residual SDs or in log odds
_ABSURD_LOG_ODDS = 10.0


@dataclass(frozen=True)
class Fit:
    """A fitted formula. `df` is infinite for Wald tests; `spreads` are SDs and correlations."""

    design: Design
    estimates: Floats
    errors: Floats
    df: Floats
    spreads: dict[str, float]
    cautions: list[str]

    @property
    def lost(self) -> pd.Series:
        """The reason for each row that was left out."""
        return self.design.lost

    @property
    def method(self) -> str:
        if self.design.family == "binomial":
            return "Laplace" if self.design.random else "logistic"
        return "REML" if self.design.random else "least squares"

    def summary(self) -> pd.DataFrame:
        """A row for each term. `mean` is the estimate, and `sd` its standard error."""
        ratio = self.estimates / self.errors
        margin = stats.t.isf(ALPHA / 2, self.df) * self.errors
        fixed = {
            "term": self.design.terms,
            "mean": self.estimates,
            "sd": self.errors,
            "q2.5": self.estimates - margin,
            "q97.5": self.estimates + margin,
            "p_gt_0": stats.t.cdf(ratio, self.df),
            "df": np.where(np.isfinite(self.df), self.df, np.nan),
            "p": 2 * stats.t.sf(np.abs(ratio), self.df),
            "predictor_sd": [self.design.scales.get(term, np.nan) for term in self.design.terms],
            "kind": "fixed",
        }
        spreads = [
            {"term": term, "mean": value, "kind": "sd" if term.endswith("_sd") else "correlation"}
            for term, value in self.spreads.items()
        ]
        table = pd.DataFrame([*pd.DataFrame(fixed).to_dict("records"), *spreads])
        return table.assign(
            family=self.design.family, method=self.method, cautions="; ".join(self.cautions)
        )


def fit_formula(formula: str, rows: pd.DataFrame, family: Family | None = None) -> Fit:
    """Fit a formula in lme4's notation to a table. Numeric predictors are z-scored first.

    As in a formula, the case of a column's name does not count.
    """
    parsed, named = parse_formula(formula), rows.rename(columns=lambda name: column_name(str(name)))
    if repeated := [name for name in parsed.columns if list(named.columns).count(name) > 1]:
        raise UnusableError(f"two columns are named '{repeated[0]}'")
    return fit_design(build_design(parsed, named, family))


def fit_design(design: Design) -> Fit:
    for effects in design.random:
        if not effects.varies_within(design.outcome):
            raise UnusableError(
                f"the outcome does not vary within {effects.group}",
                f"give each {effects.group} one row, and leave out its random term",
            )
    is_binomial = design.family == "binomial"
    try:
        if is_binomial:
            estimates, covariance, blocks = fit_logistic(design)
            residual, df = 1.0, np.full(len(estimates), np.inf)
        else:
            estimates, covariance, blocks, residual, df = fit_linear(design)
    except np.linalg.LinAlgError as error:
        raise UnusableError("the fit did not converge", first_line(error)) from error
    if not (covariance.diagonal() > 0).all():
        raise UnusableError("the fit did not converge", "its equations are singular")

    spreads, cautions = dict[str, float](), list(_confounded(design))
    for effects, block in zip(design.random, blocks, strict=True):
        if is_binomial and block.diagonal().max() > _ABSURD_LOG_ODDS**2:
            raise UnusableError(
                f"the answers are separated by {effects.group}",
                "almost every level is all right or all wrong",
            )
        spreads |= dict(_spreads(effects, block))
        cautions += _cautions(effects, block / residual**2)
    if not is_binomial:
        spreads["residual_sd"] = residual
    errors = np.sqrt(covariance.diagonal())
    return Fit(design, estimates, errors, df, spreads, list(dict.fromkeys(cautions)))


def _spreads(effects: RandomEffects, covariance: Floats) -> Iterator[tuple[str, float]]:
    deviations = np.sqrt(covariance.diagonal())
    for term, deviation in zip(effects.terms, deviations, strict=True):
        yield effects.group + ("" if term == "Intercept" else f"[{term}]") + "_sd", float(deviation)
    for i, j in combinations(range(len(deviations)), 2):
        product = deviations[i] * deviations[j]
        name = f"{effects.group}[{effects.terms[i]}, {effects.terms[j]}]_cor"
        yield name, float(covariance[i, j] / product) if product else np.nan


def _cautions(effects: RandomEffects, relative: Floats) -> Iterator[str]:
    group, deviations = effects.group, np.sqrt(relative.diagonal())
    if absent := [t for t, sd in zip(effects.terms, deviations, strict=True) if sd < _SINGULAR]:
        yield f"the fit is singular: the SD of {', '.join(absent)} by {group} is zero"
    elif np.linalg.eigvalsh(relative)[0] < _SINGULAR**2:
        yield f"the fit is singular: the effects by {group} are perfectly correlated"
    if effects.levels < FEWEST_LEVELS:
        yield f"{group} has only {effects.levels} levels, too few to estimate its spread well"


def _confounded(design: Design) -> Iterator[str]:
    for one, other in combinations(design.random, 2):
        pairs = len(np.unique(one.codes * other.levels + other.codes))
        if pairs == one.levels == other.levels and set(one.terms) & set(other.terms):
            yield f"{one.group} and {other.group} are the same groups, so their SDs are arbitrary"
