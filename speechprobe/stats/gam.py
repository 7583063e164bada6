"""`y ~ te(x, layer) + s(group, bs = "re")`, with mgcv's basis, penalties and REML."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import optimize, stats
from scipy.interpolate import CubicSpline

from corpora.errors import UnusableError
from speechprobe.stats.intercepts import Floats, RandomIntercepts

KNOTS = 5
MIN_KNOTS = 3
_UNPENALISED = 4  # a constant, x, layer and their product
_LOG_RANGE = 25.0


class _Margin:
    """A natural cubic spline with knots at quantiles, rotated so that its penalty is diagonal."""

    def __init__(self, values: Floats, name: str) -> None:
        distinct = np.unique(values.round(12))
        if len(distinct) < MIN_KNOTS:
            raise UnusableError(
                f"there are too few {name} for a smooth",
                f"{len(distinct)}, and it needs {MIN_KNOTS}",
            )
        knots = np.quantile(distinct, np.linspace(0, 1, min(KNOTS, len(distinct))))
        self._spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
        # The second derivative is linear between knots, so Simpson's rule integrates its square.
        left, right = self._spline(knots[:-1], 2), self._spline(knots[1:], 2)
        widths = np.diff(knots)[:, None] / 6
        penalty = sum(bend.T @ (widths * bend) for bend in (left, left + right, right))
        roughness, self._rotation = np.linalg.eigh(penalty)
        self.roughness = np.r_[0, 0, roughness[2:] / roughness[-1]]

    def __call__(self, values: Floats) -> Floats:
        return np.asarray(self._spline(values) @ self._rotation)


@dataclass(frozen=True)
class Smooth:
    """A fitted surface. `p` tests all of it, including the main effect of layer."""

    edf: float
    F: float
    p: float
    residual_sd: float
    group_sd: float
    margins: tuple[_Margin, _Margin]
    coefficients: Floats
    covariance: Floats
    outcome_mean: float

    def surface(self, x: Floats, layer: Floats) -> tuple[Floats, Floats]:
        """The fit without random effects, and its standard error."""
        estimate, error = self._combine(_tensor(self.margins, x, layer))
        return estimate + self.outcome_mean, error

    def contrast(self, low: float, high: float, layers: Floats) -> tuple[Floats, Floats]:
        """The fit at `high` less that at `low`, with an error that uses their covariance."""
        upper, lower = (_tensor(self.margins, np.full(len(layers), x), layers) for x in (high, low))
        return self._combine(upper - lower)

    def _combine(self, basis: Floats) -> tuple[Floats, Floats]:
        return basis @ self.coefficients, np.sqrt(((basis @ self.covariance) * basis).sum(axis=1))


def fit_gam(rows: pd.DataFrame, outcome: str, predictor: str, group: str) -> Smooth:
    """Fit the named columns of `rows`, which also has `layer`."""
    by_cell = rows.groupby([group, "layer", predictor], observed=True)[outcome]
    cells = by_cell.agg(["mean", "var", "size"]).reset_index()
    groups, _ = pd.factorize(cells[group])
    x, layer, weights = (cells[name].to_numpy(float) for name in (predictor, "layer", "size"))
    margins = _Margin(x, f"values of {predictor}"), _Margin(layer, "layers")
    basis, outcome_mean = _tensor(margins, x, layer), float(rows[outcome].mean())
    intercepts = RandomIntercepts(
        np.column_stack([basis, cells["mean"] - outcome_mean]), [groups], weights
    )
    reml = _Reml(margins, intercepts, len(rows), float((cells["var"] * (weights - 1)).sum()))
    try:
        fit = reml.best()
    except np.linalg.LinAlgError as error:
        raise UnusableError("the fit did not converge", "its equations are singular") from error

    inverse = np.linalg.inv(fit.precision)
    variance = fit.misfit / (len(rows) - _UNPENALISED)
    shrinkage = inverse * fit.penalty
    # The smooth's degrees of freedom leave out the intercept, which the basis spans.
    edf = len(inverse) - 1 - np.trace(shrinkage)
    leak = inverse @ (intercepts.sums[:, :-1] / (intercepts.sizes + 1 / fit.ratio)[:, None]).T
    twice_shrunk = np.trace(shrinkage @ shrinkage) + fit.penalty @ (leak**2).sum(axis=1) / fit.ratio
    rank = len(inverse) - 1 - twice_shrunk
    centred = (basis - np.average(basis, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    statistic = _wald(np.linalg.qr(centred).R, fit.coefficients, variance * inverse, rank) / rank
    group_edf = float((intercepts.sizes / (intercepts.sizes + 1 / fit.ratio)).sum())
    p = stats.f.sf(statistic, rank, max(len(rows) - edf - 1 - group_edf, 1))
    deviations = float(np.sqrt(variance)), float(np.sqrt(variance * fit.ratio))
    return Smooth(
        float(edf),
        statistic,
        float(p),
        *deviations,
        margins,
        fit.coefficients,
        variance * inverse,
        outcome_mean,
    )


def _tensor(margins: tuple[_Margin, _Margin], x: Floats, layer: Floats) -> Floats:
    return (margins[0](x)[:, :, None] * margins[1](layer)[:, None, :]).reshape(len(x), -1)


@dataclass(frozen=True)
class _Fit:
    cost: float
    ratio: float
    penalty: Floats
    precision: Floats
    coefficients: Floats
    misfit: float


@dataclass(frozen=True)
class _Reml:
    """Points are the logs of the two smoothing parameters and of the group variance ratio."""

    margins: tuple[_Margin, _Margin]
    intercepts: RandomIntercepts
    rows: int
    within_cells: float

    def at(self, point: Floats) -> _Fit:
        along_x, along_layer, ratio = np.exp(point)
        penalty = np.add.outer(
            along_x * self.margins[0].roughness, along_layer * self.margins[1].roughness
        ).ravel()
        [products], [log_determinant] = self.intercepts.at(np.array([[ratio]]))
        precision = products[:-1, :-1] + np.diag(penalty)
        root = np.linalg.cholesky(precision)
        coefficients = np.linalg.solve(precision, products[:-1, -1])
        misfit = products[-1, -1] + self.within_cells - coefficients @ products[:-1, -1]
        if misfit <= 0:
            raise UnusableError("the outcome leaves no residual to fit")
        cost = (
            (self.rows - _UNPENALISED) * np.log(misfit)
            + log_determinant
            + 2 * np.log(root.diagonal()).sum()
            - np.log(penalty[penalty > 0]).sum()
        )
        return _Fit(float(cost), float(ratio), penalty, precision, coefficients, float(misfit))

    def best(self) -> _Fit:
        def cost(point: Floats) -> float:
            return self.at(point).cost

        # REML can have one optimum with a wiggly margin and another with a straight one.
        coarse = np.arange(-2.0, 16.0, 2.0)
        start = min(
            (np.array(point) for point in product(coarse, coarse, (-3.0, 0.0, 3.0))), key=cost
        )
        options = {
            "initial_simplex": np.vstack([start, start + np.eye(3)]),
            "xatol": 1e-2,
            "fatol": 1e-5,
            "maxfev": 3000,
        }
        bounds = [(-_LOG_RANGE / 2, _LOG_RANGE)] * 2 + [(-_LOG_RANGE, _LOG_RANGE / 2)]
        result = optimize.minimize(
            cost, start, method="Nelder-Mead", bounds=bounds, options=options
        )
        if not result.success:
            raise UnusableError("the fit did not converge", result.message)
        return self.at(result.x)


def _wald(root: Floats, coefficients: Floats, covariance: Floats, rank: float) -> float:
    """Wood's (2013) statistic of fractional rank, averaged over its last term's arbitrary sign."""
    variances, directions = np.linalg.eigh(root @ covariance @ root.T)
    shares = np.clip(rank - np.arange(len(variances)), 0, 1)[::-1]
    used = shares > 0
    return float(
        (shares[used] * (directions.T @ root @ coefficients)[used] ** 2 / variances[used]).sum()
    )
