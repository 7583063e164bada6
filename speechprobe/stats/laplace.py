"""The logistic mixed model, by the Laplace approximation, as lme4's glmer fits it.

The random effects are u ~ N(0, I), and enter through M = Z L, where L is a Cholesky factor of their
covariance. The deviance is -2 log p(y | u) + |u|^2 + log det A at the best u, with A = M'WM + I.
L's signs are left free, so that an SD of zero is an ordinary minimum and not a bound.

mixedlm's own search for u takes full Newton steps, which cycle when most answers are right and
people differ widely. That is the usual case in listening tasks.
"""

import numpy as np
from scipy import linalg, optimize, sparse, special

from corpora.errors import UnusableError
from speechprobe.stats.formula import Design
from speechprobe.stats.intercepts import Codes, Floats

MAX_DENSE_ELEMENTS = 50_000_000
MAX_CROSSED_EFFECTS = 4_000

_ITERATIONS, _RESTARTS, _NEWTON_STEPS = 1_000, 4, 100
_SEPARATED_AFTER = 25  # Newton steps
_FLAT = 1e-2  # a curvature of the deviance that says nothing
_MAX_SHORTFALL = 0.01  # of the estimates from the optimum, in standard errors


def fit_logistic(design: Design) -> tuple[Floats, Floats, list[Floats]]:
    """The fixed effects, their covariance, and the covariance of each of `design.random`."""
    estimates, information = _without_random_effects(design)
    if not design.random:
        return estimates, linalg.inv(information), []
    deviance = _Deviance(design)
    count = deviance.free.sum()
    point = np.r_[0.6 * np.eye(len(deviance.free))[deviance.free], estimates]
    guess = linalg.block_diag(np.eye(count) / 100, linalg.pinvh(information))
    options = {"gtol": 1e-5, "maxiter": _ITERATIONS, "hess_inv0": (guess + guess.T) / 2}
    for _ in range(_RESTARTS):
        found = optimize.minimize(deviance, point, jac=True, method="BFGS", options=options)
        point, steps = found.x, 1e-5 * np.eye(len(point))
        curvature = np.array([deviance(point + step)[1] - found.jac for step in steps]) / 1e-5
        sizes, directions = np.linalg.eigh((curvature + curvature.T) / 2)
        if sizes[0] < -_FLAT:  # a saddle, as where an SD has stuck at zero
            point = point + 0.2 * directions[:, 0]
            continue
        # The deviance is flat in directions that only turn L. Those move no fixed effect.
        is_curved = (sizes > _FLAT) | (np.square(directions[count:]).sum(axis=0) > 0.01)
        root = directions[:, is_curved] * np.sqrt(2 / sizes[is_curved].clip(1e-12))
        if np.linalg.norm(found.jac @ root) / 2 < _MAX_SHORTFALL:
            return point[count:], root[count:] @ root[count:].T, deviance.covariances(point)
    raise UnusableError("the fit did not converge", "try fewer random slopes, or || in place of |")


def _without_random_effects(design: Design) -> tuple[Floats, Floats]:
    """Estimates and their information. Newton's steps shrink quickly if a finite answer exists."""
    matrix, estimates = design.matrix, np.zeros(len(design.terms))
    for _ in range(_SEPARATED_AFTER):
        chances = special.expit(matrix @ estimates)
        information = (matrix.T * chances * (1 - chances)) @ matrix
        step = np.linalg.lstsq(information, matrix.T @ (design.outcome - chances), 1e-15)[0]
        estimates += step
        if np.abs(step).max() < 1e-6:
            return estimates, information
    pulls = np.abs(step[1:]) * matrix[:, 1:].std(axis=0)
    terms = [t for t, pull in zip(design.terms[1:], pulls, strict=True) if pull > pulls.max() / 10]
    raise UnusableError(
        f"the answers are separated by {', '.join(terms)}",
        "some values go with only right or only wrong answers, so no estimate is finite",
    )


class _Deviance:
    """The deviance and its gradient, at L's free entries followed by the fixed effects.

    Each row has the same number of random effects: `slopes` holds their values in Z, and `places`
    their columns. The largest group comes first, since its part of A is block diagonal.
    """

    def __init__(self, design: Design) -> None:
        self.design, slopes, places, total = design, [], [], 0
        terms = {g: [one for one in design.random if one.group == g] for g in design.factors}
        widths = {group: sum(len(one.terms) for one in terms[group]) for group in terms}
        order = sorted(terms, key=lambda group: -widths[group] * terms[group][0].levels)
        for group in order:
            slopes += [one.matrix for one in terms[group]]
            places.append(
                total + terms[group][0].codes[:, None] * widths[group] + range(widths[group])
            )
            total += widths[group] * terms[group][0].levels
        self.slopes, self.places = np.hstack(slopes), np.hstack(places)
        self.blocks = terms[order[0]][0].levels, widths[order[0]]
        crossed = total - int(np.prod(self.blocks))
        if crossed > MAX_CROSSED_EFFECTS or crossed * (total - crossed) > MAX_DENSE_ELEMENTS:
            raise UnusableError(
                "there are too many random effects",
                f"{total - crossed:,} of {order[0]}, crossed with {crossed:,} others",
            )
        numbers = {id(one): number for number, one in enumerate(design.random)}
        self.term_of = np.array([numbers[id(t)] for g in order for t in terms[g] for _ in t.terms])
        self.free = np.tril(self.term_of[:, None] == self.term_of)
        self.effects = np.zeros(total)  # each search for u starts from the last one's answer

    def covariances(self, point: Floats) -> list[Floats]:
        rows = [self._root(point)[self.term_of == n] for n in range(len(self.design.random))]
        return [part @ part.T for part in rows]

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        fixed, outcome = self.design.matrix, self.design.outcome
        values = self.slopes @ self._root(point)
        starts = np.arange(0, values.size + 1, values.shape[1])
        shape = len(values), len(self.effects)
        matrix = sparse.csr_array((values.ravel(), self.places.ravel(), starts), shape)
        misfit, chances, equations = self._find_effects(matrix, fixed @ point[self.free.sum() :])

        weights, errors = chances * (1 - chances), outcome - chances
        solved = equations.solve_rows(values, self.places, weights)
        # log det A moves with the weights, and so with u, which moves with every parameter.
        tilt = (solved * values).sum(axis=1) * weights * (1 - 2 * chances)
        shift = equations.solve(matrix.T @ tilt)
        pull = tilt - 2 * errors - weights * (matrix @ shift)
        by_value = (
            pull[:, None] * self.effects[self.places]
            + errors[:, None] * shift[self.places]
            + 2 * weights[:, None] * solved
        )
        gradient = np.r_[(self.slopes.T @ by_value)[self.free], pull @ fixed]
        return misfit + equations.log_determinant, gradient

    def _root(self, point: Floats) -> Floats:
        root = np.zeros(self.free.shape)
        root[self.free] = point[: self.free.sum()]
        return root

    def _find_effects(
        self, matrix: sparse.csr_array, offset: Floats
    ) -> tuple[float, Floats, "_Equations"]:
        """Move u to its mode by Newton's method, halving any step that overshoots."""
        outcome = self.design.outcome

        def misfit(effects: Floats) -> float:
            against = (1 - 2 * outcome) * (offset + matrix @ effects)
            return float(2 * np.logaddexp(0, against).sum() + effects @ effects)

        for _ in range(_NEWTON_STEPS):
            chances, current = special.expit(offset + matrix @ self.effects), misfit(self.effects)
            equations = _Equations(matrix, chances * (1 - chances), *self.blocks)
            step = equations.solve(matrix.T @ (outcome - chances) - self.effects)
            if np.abs(step).max() < 1e-9:
                return current, chances, equations
            while misfit(self.effects + step) > current * (1 + 1e-12):
                step /= 2
            self.effects = self.effects + step
        raise UnusableError("the fit did not converge", "its random effects do not settle")


class _Equations:
    """A = M'WM + I, factored by eliminating the first group's `levels` blocks of `width`."""

    def __init__(self, matrix: sparse.csr_array, weights: Floats, levels: int, width: int) -> None:
        self.first, self.width = levels * width, width
        whole = matrix.T.tocsr() @ (sparse.diags_array(weights) @ matrix)
        corner, blocks = whole[: self.first, : self.first].tocoo(), np.zeros((self.first, width))
        blocks[corner.row, corner.col % width] = corner.data
        blocks = blocks.reshape(levels, width, width) + np.eye(width)
        self.inverses = np.linalg.inv(blocks)
        self.inverse = sparse.bsr_array((self.inverses, np.arange(levels), np.arange(levels + 1)))
        shared = whole[: self.first, self.first :]
        self.shared = shared.toarray() if shared.nnz > np.prod(shared.shape) / 20 else shared
        self.explained = self.inverse @ self.shared
        rest = whole[self.first :, self.first :].toarray() - self.shared.T @ self.explained
        self.factor = linalg.cho_factor(rest + np.eye(len(rest)))
        self.log_determinant = float(
            np.linalg.slogdet(blocks)[1].sum() + 2 * np.log(self.factor[0].diagonal()).sum()
        )

    def solve(self, vector: Floats) -> Floats:
        head, tail = vector[: self.first], vector[self.first :]
        tail = linalg.cho_solve(self.factor, tail - self.explained.T @ head)
        return np.concatenate([self.inverse @ head - self.explained @ tail, tail])

    def solve_rows(self, values: Floats, places: Codes, weights: Floats) -> Floats:
        """A^-1 m for each row m of M, at that row's own places only."""
        head, tail = values[:, : self.width], values[:, self.width :]
        ours, others = places[:, : self.width], places[:, self.width :] - self.first
        levels = ours[:, 0] // self.width
        rest = linalg.cho_solve(self.factor, np.eye(len(self.factor[0])))
        across = -(self.explained @ rest)[ours[:, :, None], others[:, None, :]]
        from_tail = np.einsum("nab,nb->na", across, tail)
        sums = np.zeros_like(self.inverses)
        np.add.at(sums, levels, from_tail[:, :, None] * (weights[:, None] * head)[:, None, :])
        within = (self.inverses - sums @ self.inverses)[levels]
        among = rest[others[:, :, None], others[:, None, :]]
        return np.hstack(
            [
                np.einsum("nab,nb->na", within, head) + from_tail,
                np.einsum("nab,na->nb", across, head) + np.einsum("nab,nb->na", among, tail),
            ]
        )
