"""The linear mixed model by REML, as lme4's lmer fits it, with lmerTest's degrees of freedom.

mixedlm does the work. It is handed numbers under names of ours, never the user's text.
"""

from typing import Any, NamedTuple

import mixedlm
import numpy as np
import pandas as pd

from corpora.errors import UnusableError
from speechprobe.stats.formula import Design
from speechprobe.stats.intercepts import Floats

MAX_CROSSED_EFFECTS = 10_000

_ITERATIONS = 5_000


class Linear(NamedTuple):
    estimates: Floats
    covariance: Floats
    random: list[Floats]  # the covariance of each of the design's random terms
    residual_sd: float
    df: Floats


def fit_linear(design: Design) -> Linear:
    _check_fittable(design)
    # Standardised, an outcome in any unit suits the optimiser's tolerances.
    centre, unit = design.outcome.mean(), design.outcome.std()
    outcome = (design.outcome - centre) / unit
    models = {1: _fit(design, outcome, 1)}
    # A search can stick where a term's first SD is zero. In the other order, that is no obstacle.
    if any(len(one.terms) > 1 for one in design.random) and models[1].isSingular(1e-3):
        models[-1] = _fit(design, outcome, -1)
    if not (finished := [order for order, model in models.items() if model.converged]):
        raise UnusableError(
            "the fit did not converge", "try fewer random slopes, or || in place of |"
        )
    order = min(finished, key=lambda order: round(models[order].deviance, 5))
    model = models[order]

    groups = model.VarCorr().groups
    random = [groups[f"g{n}"].cov[::order, ::order] * unit**2 for n in range(len(design.random))]
    estimates = model.beta * unit + centre * (np.arange(len(design.terms)) == 0)
    df = np.asarray(mixedlm.satterthwaite_df(model).df, float)
    return Linear(estimates, model.vcov() * unit**2, random, float(model.sigma * unit), df)


def _fit(design: Design, outcome: Floats, order: int) -> Any:
    """`order` is -1 to reverse the effects within each random term."""
    columns: dict[str, Any] = {f"x{n}": x for n, x in enumerate(design.matrix.T[1:])}
    terms = ["1", *columns]
    for index, effects in enumerate(design.random):
        slopes = {f"z{index}_{n}": z for n, z in enumerate(effects.matrix.T[::order])}
        columns |= {**slopes, f"g{index}": effects.codes}
        terms.append(f"(0 + {' + '.join(slopes)}|g{index})")
    # We make these checks ourselves, where the cause can be told in the user's own names.
    control = mixedlm.lmerControl(
        maxiter=_ITERATIONS,
        check_conv=False,
        check_singular=False,
        check_nlev_gtreq_5="ignore",
        check_scaleX="ignore",
        check_rankX="stop",
    )
    table = pd.DataFrame({"y": outcome, **columns})
    return mixedlm.lmer(f"y ~ {' + '.join(terms)}", table, control=control)


def _check_fittable(design: Design) -> None:
    sizes = [effects.levels * len(effects.terms) for effects in design.random]
    if sum(sizes) - max(sizes, default=0) > MAX_CROSSED_EFFECTS:
        limit = f"the limit is {MAX_CROSSED_EFFECTS:,}, outside the largest term"
        raise UnusableError("there are too many random effects", limit)
    fitted = design.matrix @ np.linalg.lstsq(design.matrix, design.outcome)[0]
    if (design.outcome - fitted).std() < 1e-7 * design.outcome.std():
        raise UnusableError("the predictors give the outcome exactly")
