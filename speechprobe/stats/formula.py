"""Formulas in lme4's notation: fixed effects, and crossed random intercepts."""

import re
from dataclasses import dataclass

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError

from corpora.errors import UnusableError, first_line
from speechprobe.stats.intercepts import Codes, Floats

MAX_FIXED_EFFECTS = 100
MAX_CROSSED_LEVELS = 2_000
_MAX_VIF = 1e4

_NAME = r"[A-Za-z_]\w*"
_INTERCEPT = re.compile(rf"\+\s*\(\s*1\s*\|\s*({_NAME})\s*\)(?=\s*(?:\+|$))")
_VARIABLE = re.compile(rf"(log|factor)\(\s*({_NAME})\s*\)|({_NAME})")
_SUPPORTED = (
    "Use columns, log(x) and factor(x) with + * : and parentheses, and intercepts like (1|speaker)"
)


@dataclass(frozen=True)
class Formula:
    """`fixed` has a placeholder for each of `variables`, so no user text is ever evaluated."""

    text: str
    outcome: str
    fixed: str
    variables: dict[str, tuple[str | None, str]]  # placeholder: (function, column)
    groups: tuple[str, ...]

    @property
    def columns(self) -> list[str]:
        return list(
            dict.fromkeys(
                [self.outcome, *(name for _, name in self.variables.values()), *self.groups]
            )
        )


@dataclass(frozen=True)
class Design:
    """The first column of `matrix` is the intercept. Numeric predictors are z-scored over rows."""

    outcome: Floats
    matrix: Floats
    terms: list[str]
    factors: dict[str, Codes]
    incomplete: pd.Index  # rows left out for a missing value

    def collinearity(self, reference: str | None = None) -> pd.DataFrame:
        """Each term's variance inflation factor, and its correlation `r` with a reference term."""
        correlation = np.atleast_2d(np.corrcoef(self.matrix[:, 1:], rowvar=False))
        terms = self.terms[1:]
        r = correlation[terms.index(reference)] if reference in terms else np.nan
        inflation = np.linalg.inv(correlation + 1e-12 * np.eye(len(terms))).diagonal()
        return pd.DataFrame({"term": terms, "r": r, "vif": inflation})


def parse_formula(text: str) -> Formula:
    outcome, tilde, right = text.partition("~")
    outcome = outcome.strip().lower()
    if not tilde or not re.fullmatch(_NAME, outcome):
        raise UnusableError("the formula must begin with a column and '~'", text)
    groups = tuple(dict.fromkeys(name.lower() for name in _INTERCEPT.findall("+" + right)))
    fixed = _INTERCEPT.sub("", "+" + right).strip().removeprefix("+")
    if "|" in fixed:
        raise UnusableError("random slopes and nested groups are not supported", _SUPPORTED)
    if not groups:
        raise UnusableError("the formula needs a random intercept, such as (1|speaker)", text)

    placeholders: dict[tuple[str | None, str], str] = {}

    def hold(match: re.Match[str]) -> str:
        variable = (match[1], (match[2] or match[3]).lower())
        return placeholders.setdefault(variable, f"v{len(placeholders)}_")

    fixed = _VARIABLE.sub(hold, fixed).strip() or "1"
    if not re.fullmatch(r"(?:v\d+_(?!\s*\()|1(?=\s*(?:\+|$))|[\s+*:()])+", fixed):
        raise UnusableError("the formula has a term that is not supported", _SUPPORTED)
    try:
        formulaic.Formula(fixed)
    except FormulaicError as error:
        raise UnusableError("the formula is malformed", first_line(error)) from error
    return Formula(
        text, outcome, fixed, {name: variable for variable, name in placeholders.items()}, groups
    )


def build_design(formula: Formula, rows: pd.DataFrame) -> Design:
    if missing := [name for name in formula.columns if name not in rows]:
        raise UnusableError(
            f"there is no column '{missing[0]}'", f"columns: {', '.join(rows.columns)}"
        )
    if empty := [name for name in formula.columns if rows[name].isna().all()]:
        raise UnusableError(f"'{empty[0]}' is unknown for every item")
    is_complete = rows[formula.columns].notna().all(axis=1)
    incomplete, rows = rows.index[~is_complete], rows[is_complete]
    if rows[formula.outcome].nunique() < 2:
        raise UnusableError(f"'{formula.outcome}' is constant")

    variables = {
        name: _variable(rows[column], function)
        for name, (function, column) in formula.variables.items()
    }
    matrix = formulaic.model_matrix(formula.fixed, pd.DataFrame(variables, rows.index), context={})
    if matrix.shape[1] > MAX_FIXED_EFFECTS:
        raise UnusableError(f"the formula has more than {MAX_FIXED_EFFECTS} fixed effects")
    design = Design(
        rows[formula.outcome].to_numpy(float),
        matrix.to_numpy(float),
        [_term_name(name, formula) for name in matrix.columns],
        _factors(formula, rows),
        incomplete,
    )
    _check_identified(design)
    return design


def _variable(values: pd.Series, function: str | None) -> pd.Series:
    if values.nunique() < 2:
        raise UnusableError(f"'{values.name}' is constant")
    is_numeric = pd.api.types.is_numeric_dtype(values)
    if function == "factor" or (function is None and not is_numeric):
        if values.nunique() > MAX_FIXED_EFFECTS:
            hint = f"write (1|{values.name}), or check that its cells are all numbers"
            raise UnusableError(f"'{values.name}' has too many levels for a fixed effect", hint)
        labels = values.map("{:g}".format) if is_numeric else values
        return labels.astype(str).astype(object).astype("category")
    if function == "log":
        if not is_numeric or (values <= 0).any():
            raise UnusableError(f"log({values.name}) needs numbers above zero")
        values = values.apply(np.log)
    if not np.isfinite(values).all():
        raise UnusableError(f"'{values.name}' has an infinite value")
    if values.std() <= 1e-12 * values.abs().max():
        raise UnusableError(f"'{values.name}' is constant")
    return values.sub(values.mean()).div(values.std())


def _term_name(name: str, formula: Formula) -> str:
    def restore(match: re.Match[str]) -> str:
        function, column = formula.variables[match[1]]
        return (f"log({column})" if function == "log" else column) + (
            f"[{match[2]}]" if match[2] else ""
        )

    return re.sub(r"(v\d+_)(?:\[(?:T\.)?(.*?)\](?=:|$))?", restore, name)


def _factors(formula: Formula, rows: pd.DataFrame) -> dict[str, Codes]:
    factors = {group: pd.factorize(rows[group], sort=True)[0] for group in formula.groups}
    levels = {group: int(codes.max()) + 1 for group, codes in factors.items()}
    for group, count in levels.items():
        if count == 1:
            raise UnusableError(f"'{group}' has only one level")
        if count == len(rows):
            raise UnusableError(
                f"each {group} has only one item, so its intercept cannot be told from noise"
            )
    if sum(levels.values()) - max(levels.values()) > MAX_CROSSED_LEVELS:
        limit = f"{MAX_CROSSED_LEVELS:,} in all, outside the largest group"
        raise UnusableError("the random intercepts have too many levels", f"the limit is {limit}")
    return factors


def _check_identified(design: Design) -> None:
    for term, column in zip(design.terms[1:], design.matrix.T[1:], strict=True):
        if column.std() < 1e-9:
            raise UnusableError(f"'{term}' is constant")
    if len(design.terms) > 1:
        table = design.collinearity()
        if tangled := table["term"][table["vif"] > _MAX_VIF].tolist():
            raise UnusableError("predictors are collinear", ", ".join(tangled))
