"""Splitting a formula into its outcome, its fixed effects and its random terms."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

import formulaic
from formulaic.errors import FormulaicError

from corpora.errors import UnusableError, first_line
from speechprobe.stats.formula.expressions import (
    NAME,
    QUOTED,
    Expression,
    column_of,
    parse_expression,
)

MAX_CHARACTERS = 1_000
MAX_DEPTH = 20
MAX_PRODUCTS = 10  # each * may double the number of terms

_EXAMPLE = "log(rt) ~ logit * condition + (1 + logit|participant) + (1|item)"
_PIECE = re.compile(rf"{QUOTED}|{NAME}|\|\||.", re.DOTALL)
_TERMS = re.compile(r"(?:v\d+_(?!\s*\()|1(?=\s*(?:\+|$))|[\s+*:()])+")
_NO_INTERCEPT = re.compile(r"^\s*(?:0|-\s*1)\s*\+|(?:\+\s*0|-\s*1)\s*$")
_GROUPS = re.compile(rf"(?:{NAME})(?:[:/](?:{NAME}))*")


@dataclass(frozen=True)
class RandomTerm:
    """`(terms|group)`. A group of several columns has a level for each combination of theirs."""

    terms: str
    group: tuple[str, ...]
    is_correlated: bool = True


@dataclass(frozen=True)
class Formula:
    """Terms hold a placeholder for each of `variables`, so no library sees the user's text."""

    text: str
    outcome: Expression
    fixed: str
    random: tuple[RandomTerm, ...]
    variables: dict[str, Expression]

    @property
    def measured(self) -> list[str]:
        """The columns of the outcome and the predictors."""
        expressions = (self.outcome, *self.variables.values())
        return list(dict.fromkeys(name for one in expressions for name in one.columns))

    @property
    def quantities(self) -> set[str]:
        """Those of `measured` that may be numbers, since they are not only used as factors."""
        expressions = (self.outcome, *self.variables.values())
        return {name for one in expressions if not one.is_factor for name in one.columns}

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.random for name in term.group))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.measured, *self.groups]))


def parse_formula(text: str) -> Formula:
    if len(text) > MAX_CHARACTERS:
        raise UnusableError(f"the formula has more than {MAX_CHARACTERS:,} characters")
    pieces = _PIECE.findall(text)
    depths = _depths(pieces)
    if depths and (min(depths) < 0 or depths[-1] or max(depths) > MAX_DEPTH):
        raise UnusableError("the formula is malformed", "check its parentheses")
    sides = _split(pieces, "~")
    if len(sides) != 2 or not "".join(sides[0]).strip():
        raise UnusableError("the formula must begin with an outcome and '~'", f"as in {_EXAMPLE}")
    try:
        outcome = parse_expression("".join(sides[0]))
        placeholders: dict[Expression, str] = {}
        fixed, random = [], list[RandomTerm]()
        for term in _split(sides[1], "+"):
            if {"|", "||"} & set(term):
                random += _random_terms(term, placeholders)
            else:
                fixed.append(_with_placeholders(term, placeholders))
    except RecursionError as error:
        raise UnusableError("the formula has a term that is nested too deeply") from error
    variables = {name: variable for variable, name in placeholders.items()}
    terms = _checked("+".join(fixed or ["1"]))
    return Formula(text, outcome, terms, tuple(dict.fromkeys(random)), variables)


def _depths(pieces: list[str]) -> list[int]:
    """The number of open parentheses after each piece."""
    return list(accumulate((piece == "(") - (piece == ")") for piece in pieces))


def _split(pieces: list[str], *separators: str) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for piece, depth in zip(pieces, _depths(pieces), strict=True):
        if piece in separators and not depth:
            parts.append([])
        else:
            parts[-1].append(piece)
    return parts


def _random_terms(term: list[str], placeholders: dict[Expression, str]) -> Iterator[RandomTerm]:
    """`a/b` stands for the two groups `a` and `a:b`."""
    pieces = _PIECE.findall("".join(term).strip())
    is_enclosed = pieces[0] == "(" and _depths(pieces).index(0) == len(pieces) - 1
    sides = _split(pieces[1:-1], "|", "||") if is_enclosed else []
    grouping = [piece for piece in sides[-1] if piece.strip()] if len(sides) == 2 else []
    names = [piece for piece in grouping if piece not in (":", "/")]
    if len(grouping) != 2 * len(names) - 1 or not _GROUPS.fullmatch("".join(grouping)):
        hint = "write it as (1 + x|g), (1 + x||g), (0 + x|g), (1|a/b) or (1|a:b)"
        raise UnusableError(f"the random term '{''.join(pieces)}' is malformed", hint)
    terms, removals = _NO_INTERCEPT.subn("", _with_placeholders(sides[0], placeholders))
    if removals and "v" not in terms:
        raise UnusableError(f"the random term '{''.join(pieces)}' is empty")
    terms = _checked(terms) + (" - 1" if removals else "")
    group: tuple[str, ...] = ()
    for level in _split(grouping, "/"):
        group += tuple(column_of(name) for name in level if name != ":")
        yield RandomTerm(terms, group, is_correlated="||" not in pieces)


def _with_placeholders(pieces: list[str], placeholders: dict[Expression, str]) -> str:
    """The terms with a placeholder for each column, and for each call such as `log(x + 1)`."""
    held, first = [], 0
    while first < len(pieces):
        last = first + 1
        if re.fullmatch(NAME, pieces[first]):
            if "".join(pieces[last:]).lstrip().startswith("("):
                opening = pieces.index("(", last)
                last = opening + _depths(pieces[opening:]).index(0) + 1
            variable = parse_expression("".join(pieces[first:last]))
            held.append(placeholders.setdefault(variable, f"v{len(placeholders)}_"))
        elif pieces[first].strip():
            held.append(pieces[first])
        first = last
    return " ".join(held)


def _checked(terms: str) -> str:
    if not terms.strip() or terms.rstrip().endswith("+"):
        raise UnusableError("the formula is malformed", "a term is missing")
    if not _TERMS.fullmatch(terms):
        hint = "join terms with + * : and parentheses, and put arithmetic inside I()"
        raise UnusableError("the formula has a term that is not supported", hint)
    if terms.count("*") + terms.count(": (") > MAX_PRODUCTS:
        raise UnusableError(f"the formula has more than {MAX_PRODUCTS} products")
    try:
        formulaic.Formula(terms)
    except FormulaicError as error:
        raise UnusableError("the formula is malformed", first_line(error)) from error
    return terms.strip()
