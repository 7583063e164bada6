"""An item, the unit that the study reads, and the table of them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from corpora.language.lemmas import verb_lemma
from corpora.language.words import fold
from corpora.units.table import Unit, unit_table
from speechprobe.recipes.verb_particle.settings import Experiment

Split = Literal["train", "validation", "test"]
Role = Literal["standalone", "subword", "negative", "phrase"]


@dataclass(frozen=True, slots=True)
class Item(Unit):
    """The subword experiment also uses the standalone one's items."""

    split: Split
    role: Role
    phrase: str | None = None
    experiment: Experiment = "standalone"


def item_table(items: Sequence[Item], target: str) -> pd.DataFrame:
    """A table of units with each item's labels. Inside a word, `focus` is the target's end."""
    labels = {
        name: pd.Series([getattr(item, name) for item in items], dtype="str")
        for name in ("split", "role", "phrase", "experiment")
    }
    focus = [
        item.char_start + fold(item.word).rindex(target) + len(target) - 1
        if item.role == "subword"
        else None
        for item in items
    ]
    return unit_table(items).assign(**labels, focus=pd.Series(focus, dtype=float))


def of_experiment(items: pd.DataFrame, experiment: str) -> pd.Series:
    """Which items an experiment uses."""
    return items["experiment"].isin(["standalone", experiment])


def lemmas_of(phrases: pd.Series) -> pd.Series:
    """The lemma of each phrase's verb, which is its first word."""
    spellings = phrases.astype("str")
    lemmas = {text: verb_lemma(re.split("[ _]", text)[0]) for text in spellings.dropna().unique()}
    return spellings.map(lemmas).astype("str")


def together(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Each unit of these tables once, for one pass. A negative may also be a placebo's item."""
    first, *others = tables
    whole = pd.concat([first, *(table for table in others if len(table))], ignore_index=True)
    return whole.drop_duplicates("item")


def tally(items: pd.DataFrame) -> Counter[tuple[str, str]]:
    """The number of items by split and role."""
    return Counter(zip(items["split"], items["role"], strict=True))
