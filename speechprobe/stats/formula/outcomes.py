"""What kind of outcome a formula has: a quantity, or one of two answers."""

from typing import Literal, get_args

import pandas as pd

from corpora.errors import UnusableError
from corpora.io.numbers import ANSWERS
from speechprobe.stats.formula.expressions import as_numbers, folded, labels_of, looks_numeric

Family = Literal["gaussian", "binomial"]

_FEW_VALUES = 4  # such as 0 and 1, with a code or two for trials that timed out


def read_outcome(values: pd.Series, family: Family | None = None) -> tuple[pd.Series, Family]:
    """The outcome as numbers, and its family. Two values are Gaussian only on request."""
    if family not in (None, *get_args(Family)):
        raise UnusableError(f"there is no family '{family}'", "choose gaussian or binomial")
    labels, name = folded(values), values.name
    if labels.nunique() < 2:
        raise UnusableError(f"'{name}' is constant")
    answers = labels.map(ANSWERS).astype(float)
    if answers.notna().all():
        if answers.nunique() < 2:
            raise UnusableError(f"'{name}' is constant")
        return answers, family or "binomial"

    is_numeric = pd.api.types.is_numeric_dtype(values)
    has_both_answers = answers.nunique() == 2 and labels.nunique() <= _FEW_VALUES
    if not is_numeric and not has_both_answers and looks_numeric(values).mean() > 0.5:
        as_numbers(values)  # names the cell that is no number
    if is_numeric and family == "gaussian":
        return as_numbers(values), family
    if is_numeric and not (family or labels.nunique() == 2 or has_both_answers):
        return as_numbers(values), "gaussian"

    commonest = labels_of(values).value_counts().index
    shown = ", ".join(commonest[:5]) + (", ..." if len(commonest) > 5 else "")
    right = labels_of(values)[answers == 1]
    success = right.iloc[0] if len(right) else commonest[0]
    comparison = f"{name} == {success}" if is_numeric else f"{name} == '{success}'"
    remedy = f"it has {shown}; say what counts as right, as in {comparison} ~ ..."
    if is_numeric:
        raise UnusableError(
            f"'{name}' is not just right and wrong answers", f"{remedy}, or choose family gaussian"
        )
    raise UnusableError(f"'{name}' is neither numbers nor right and wrong answers", remedy)
