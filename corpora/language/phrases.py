"""A phrase, with the place in it that is read."""

import re
from typing import NamedTuple, Self

_BRACKETED = re.compile(r"([^\[\]]*)\[([^\[\]]+)\]([^\[\]]*)")

Words = tuple[str, ...]


class Phrase(NamedTuple):
    """Its spelling has brackets around what is read, unless that is the last of several words.

    So a phrase in any table says which words its second count is of.

    >>> Phrase.parse("picked it up").before, str(Phrase.parse("as [ well ] as"))
    (('picked', 'it'), 'as [well] as')
    """

    before: Words
    read: Words
    after: Words = ()

    @classmethod
    def parse(cls, spelling: str) -> Self:
        if parts := _BRACKETED.fullmatch(spelling):
            return cls(*(tuple(part.split()) for part in parts.groups()))
        words = tuple(spelling.split())
        return cls(words[:-1], words[-1:])

    @property
    def words(self) -> Words:
        return (*self.before, *self.read, *self.after)

    @property
    def bracketed(self) -> str:
        return " ".join([*self.before, f"[{' '.join(self.read)}]", *self.after])

    def __str__(self) -> str:
        is_plain = self.before and len(self.read) == 1 and not self.after
        return " ".join(self.words) if is_plain else self.bracketed
