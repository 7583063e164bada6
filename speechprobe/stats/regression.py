"""Mixed models by maximum likelihood, as lme4 fits them: random slopes, and binomial outcomes.

mixedlm finds the estimates. It is handed numbers under names of ours, never the user's text.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import mixedlm
import numpy as np
import pandas as pd
from scipy import special, stats

from corpora.errors import UnusableError, first_line
from speechprobe.stats.estimates import ALPHA
from speechprobe.stats.formula import Design, Family, RandomEffects, build_design, parse_formula
from speechprobe.stats.intercepts import Floats

MAX_CROSSED_EFFECTS = 10_000
FEWEST_LEVELS = 5

_SINGULAR = 1e-3  # an SD, in residual SDs or in log odds
_ABSURD_LOG_ODDS = 10.0
_NEWTON_STEPS = 25
_STEP = 2e-3
_MAX_SHORTFALL = 0.05  # of an estimate from the optimum, in standard errors
_SIMPLIFY = "try fewer random slopes, or || in place of |"
# Each of these is checked here, where the cause can be told in the user's own names.
_UNCHECKED: dict[str, Any] = {
    "check_conv": False,
    "check_singular": False,
    "check_nlev_gtreq_5": "ignore",
    "check_scaleX": "ignore",
    "check_rankX": "stop",
    "maxiter": 5_000,
}


@dataclass(frozen=True)
class Fit:
    """`df` is infinite where the tests are Wald's. `spreads` are SDs and correlations by term."""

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
    """Fit a formula in lme4's notation to a table. Numeric predictors are z-scored first."""
    return fit_design(build_design(parse_formula(formula), rows, family))


def fit_design(design: Design) -> Fit:
    _check_fittable(design)
    is_binomial = design.family == "binomial"
    # Standardised, an outcome in any unit suits the optimiser's tolerances.
    centre, unit = (0.0, 1.0) if is_binomial else (design.outcome.mean(), design.outcome.std())
    formula, table = _in_our_names(design, (design.outcome - centre) / unit)
    model: Any
    try:
        if is_binomial:
            control = mixedlm.glmerControl(tolPwrss=1e-10, **_UNCHECKED)
            model = mixedlm.glmer(formula, table, mixedlm.families.Binomial(), control=control)
        else:
            model = mixedlm.lmer(formula, table, control=mixedlm.lmerControl(**_UNCHECKED))
        if not model.converged:
            raise UnusableError("the fit did not converge", _SIMPLIFY)
        covariance = _joint_covariance(model) if is_binomial and design.random else model.vcov()
        df = np.full(len(design.terms), np.inf) if is_binomial else _degrees_of_freedom(model)
    except (np.linalg.LinAlgError, ValueError, RuntimeError) as error:
        raise UnusableError("the fit did not converge", first_line(error)) from error
    if not (covariance.diagonal() > 0).all():
        raise UnusableError("the fit did not converge", _SIMPLIFY)

    groups = model.VarCorr().groups
    blocks = [np.asarray(groups[f"g{index}"].cov) for index in range(len(design.random))]
    residual = 1.0 if is_binomial else float(model.sigma)
    spreads, cautions = dict[str, float](), list(_confounded(design))
    for effects, block in zip(design.random, blocks, strict=True):
        spreads |= dict(_spreads(effects, block * unit**2))
        cautions += _cautions(effects, block / residual**2, is_binomial)
    if not is_binomial:
        spreads["residual_sd"] = residual * unit
    estimates = np.asarray(model.beta) * unit
    estimates[0] += centre
    errors = np.sqrt(covariance.diagonal()) * unit
    return Fit(design, estimates, errors, df, spreads, list(dict.fromkeys(cautions)))


def _in_our_names(design: Design, outcome: Floats) -> tuple[str, pd.DataFrame]:
    columns: dict[str, Any] = {f"x{n}": x for n, x in enumerate(design.matrix.T[1:])}
    terms = ["1", *columns]
    for index, effects in enumerate(design.random):
        slopes = {f"z{index}_{n}": z for n, z in enumerate(effects.matrix.T)}
        columns |= {**slopes, f"g{index}": effects.codes}
        terms.append(f"(0 + {' + '.join(slopes)}|g{index})")
    return f"y ~ {' + '.join(terms)}", pd.DataFrame({"y": outcome, **columns})


def _degrees_of_freedom(model: Any) -> Floats:
    return np.asarray(mixedlm.satterthwaite_df(model).df, float)


def _joint_covariance(model: Any) -> Floats:
    """The fixed effects' covariance, from the curvature in all parameters, as glmer gives it.

    mixedlm's own takes the random effects' SDs as known, and is too small.
    """
    count = len(model.theta)
    slope, curvature = _derivatives(model.as_function(), np.r_[model.theta, model.beta])
    # At a singular fit the deviance can be flat in some directions, which tell us nothing.
    sizes, directions = np.linalg.eigh(curvature[:count, :count])
    is_curved = sizes > 1e-2
    shared = curvature[count:, :count] @ directions[:, is_curved] / np.sqrt(sizes[is_curved])
    information = (curvature[count:, count:] - shared @ shared.T) / 2
    if not np.isfinite(information).all() or np.linalg.eigvalsh(information)[0] <= 0:
        raise UnusableError("the fit did not converge", _SIMPLIFY)
    covariance = np.linalg.inv(information)
    if slope[count:] @ covariance @ slope[count:] / 4 > _MAX_SHORTFALL**2:
        raise UnusableError("the fit did not converge", _SIMPLIFY)
    return np.asarray(covariance, float)


def _derivatives(function: Callable[[Floats], float], point: Floats) -> tuple[Floats, Floats]:
    """The gradient and the Hessian, by central differences."""
    steps, centre = _STEP * np.eye(len(point)), function(point)
    above, below = (np.array([function(point + sign * s) for s in steps]) for sign in (1, -1))
    bends = above + below - 2 * centre
    curvature = np.diag(bends)
    for i, j in combinations(range(len(point)), 2):
        both = steps[i] + steps[j]
        bend = function(point + both) + function(point - both) - 2 * centre
        curvature[i, j] = curvature[j, i] = (bend - bends[i] - bends[j]) / 2
    return (above - below) / (2 * _STEP), curvature / _STEP**2


def _spreads(effects: RandomEffects, covariance: Floats) -> Iterator[tuple[str, float]]:
    deviations = np.sqrt(covariance.diagonal())
    for term, deviation in zip(effects.terms, deviations, strict=True):
        yield effects.group + ("" if term == "Intercept" else f"[{term}]") + "_sd", float(deviation)
    for i, j in combinations(range(len(deviations)), 2):
        product = deviations[i] * deviations[j]
        name = f"{effects.group}[{effects.terms[i]}, {effects.terms[j]}]_cor"
        yield name, float(covariance[i, j] / product) if product else np.nan


def _cautions(effects: RandomEffects, relative: Floats, is_binomial: bool) -> Iterator[str]:
    group, deviations = effects.group, np.sqrt(relative.diagonal())
    if absent := [t for t, sd in zip(effects.terms, deviations, strict=True) if sd < _SINGULAR]:
        yield f"the fit is singular: the SD of {', '.join(absent)} by {group} is zero"
    elif np.linalg.eigvalsh(relative)[0] < _SINGULAR**2:
        yield f"the fit is singular: the effects by {group} are perfectly correlated"
    if effects.levels < FEWEST_LEVELS:
        yield f"{group} has only {effects.levels} levels, too few to estimate its spread well"
    if is_binomial and deviations.max() > _ABSURD_LOG_ODDS:
        raise UnusableError(
            f"the answers are separated by {group}", "almost every level is all right or all wrong"
        )


def _confounded(design: Design) -> Iterator[str]:
    for one, other in combinations(design.random, 2):
        pairs = len(np.unique(one.codes * other.levels + other.codes))
        if pairs == one.levels == other.levels and set(one.terms) & set(other.terms):
            yield f"{one.group} and {other.group} are the same groups, so their SDs are arbitrary"


def _check_fittable(design: Design) -> None:
    sizes = [effects.levels * len(effects.terms) for effects in design.random]
    if sum(sizes) - max(sizes, default=0) > MAX_CROSSED_EFFECTS:
        limit = f"the limit is {MAX_CROSSED_EFFECTS:,}, outside the largest term"
        raise UnusableError("there are too many random effects", limit)
    for effects in design.random:
        if not effects.varies_within(design.outcome):
            raise UnusableError(
                f"the outcome does not vary within {effects.group}",
                f"give each {effects.group} one row, and leave out its random term",
            )
    if design.family == "binomial":
        _check_not_separated(design)
    else:
        fitted = design.matrix @ np.linalg.lstsq(design.matrix, design.outcome)[0]
        if (design.outcome - fitted).std() < 1e-7 * design.outcome.std():
            raise UnusableError("the predictors give the outcome exactly")


def _check_not_separated(design: Design) -> None:
    """Newton's steps for a plain logistic fit shrink quickly, unless no finite answer exists."""
    matrix, estimates = design.matrix, np.zeros(len(design.terms))
    for _ in range(_NEWTON_STEPS):
        chances = special.expit(matrix @ estimates)
        information = (matrix.T * chances * (1 - chances)) @ matrix
        step = np.linalg.lstsq(information, matrix.T @ (design.outcome - chances), 1e-15)[0]
        estimates += step
        if np.abs(step).max() < 1e-6:
            return
    pulls = np.abs(step[1:]) * matrix[:, 1:].std(axis=0)
    terms = [t for t, pull in zip(design.terms[1:], pulls, strict=True) if pull > pulls.max() / 10]
    raise UnusableError(
        f"the answers are separated by {', '.join(terms)}",
        "some values go with only right or only wrong answers, so no estimate is finite",
    )
