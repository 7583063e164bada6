"""Which of a table's columns is taken for what."""

import re
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType

from corpora.errors import InputError

# Each role that a column can have, with the other names that such a column may go by.
Columns = Mapping[str, Sequence[str]]
# What the user said with --column: each role's column, or "" for none.
Chosen = Mapping[str, str]

NO_CHOICE: Chosen = MappingProxyType({})

_GAPS = re.compile(r"[\s-]+")
_PUNCTUATION = re.compile(r"[\s_.()\[\]-]+")


def column_name(name: str) -> str:
    """The name under which a column is read: in lower case, with `_` for spaces."""
    return _GAPS.sub("_", name.strip().lower())


def find_column(names: Iterable[str], choices: Sequence[str]) -> str | None:
    """The first of `choices` that is among `names`, as spelled there.

    Letter case and punctuation do not count, so `file_path` finds `FilePath`.
    """
    names = list(names)
    loosely = {_letters(name): name for name in reversed(names)}
    for choice in choices:
        if choice in names:
            return choice
        if found := loosely.get(_letters(choice)):
            return found
    return None


def _letters(name: str) -> str:
    return _PUNCTUATION.sub("", name.lower())


def assign_roles(
    names: Iterable[str], roles: Columns, chosen: Chosen, source: object
) -> dict[str, str]:
    """The column of each role that has one. What the user chose comes before any usual name."""
    names, taken = list(names), {}
    for role in roles:
        if chosen.get(role):
            if (found := find_column(names, [chosen[role]])) is None:
                raise InputError(
                    f"{source} has no column '{chosen[role]}' to take for {role}. Its columns"
                    f" are: {listed(names)}."
                )
            taken[role] = found
    for role, others in roles.items():
        free = [name for name in names if name not in taken.values()]
        if role not in chosen and (found := find_column(free, [role, *others])):
            taken[role] = found
    return {role: taken[role] for role in roles if role in taken}


def describe_roles(source: object, taken: Mapping[str, str]) -> str:
    """One line that tells the user how their table was understood."""
    return f"{source}: " + ", ".join(f"{role} from '{name}'" for role, name in taken.items()) + "."


def listed(names: Sequence[str], most: int = 40) -> str:
    """Column names for a message."""
    shown = [" ".join(name[:60].split()) for name in names if name]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")
