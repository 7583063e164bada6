"""An item, the unit that the study reads, and the table of them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from corpora.language.phrases import Phrase
from corpora.units.patterns import Pattern
from corpora.units.table import Unit, unit_table
from speechprobe.recipes.verb_particle.construction import cluster_of
from speechprobe.recipes.verb_particle.settings import Experiment

_VERB_AND_WORD = Pattern.parse("VERB [up]")
OPTIONAL_COLUMNS = ["word_freq", "phones"]  # where the word varies, and for spoken subwords

Split = Literal["train", "validation", "test"]
Role = Literal["standalone", "subword", "negative", "phrase", "reference"]


@dataclass(frozen=True, slots=True)
class Item(Unit):
    """The subword experiment also uses the standalone one's items.

    Where the word that is read varies, `word_count` is its count in the corpus.
    """

    split: Split
    role: Role
    phrase: str | None = None
    experiment: Experiment = "standalone"
    word_count: int | None = None


def item_table(items: Sequence[Item], pattern: Pattern) -> pd.DataFrame:
    """A table of units with each item's labels. Inside a word, `focus` is the target's end."""
    labels = {
        name: pd.Series([getattr(item, name) for item in items], dtype="str")
        for name in ("split", "role", "phrase", "experiment")
    }
    target = pattern.word or ""
    focus = [
        item.char_start + pattern.fold(item.word).rindex(target) + len(target) - 1
        if item.role == "subword"
        else None
        for item in items
    ]
    table = unit_table(items).assign(**labels, focus=pd.Series(focus, dtype=float))
    table["lemma"] = lemmas_of(table["phrase"], pattern)
    # A column of the corpus may have one of these names.
    table = table.drop(columns=OPTIONAL_COLUMNS, errors="ignore")
    if not pattern.word:
        table["word_freq"] = np.log(pd.Series([item.word_count for item in items], dtype=float))
    return table


def of_experiment(items: pd.DataFrame, experiment: str) -> pd.Series:
    """Which items an experiment uses."""
    return items["experiment"].isin(["standalone", experiment])


def lemmas_of(phrases: pd.Series, pattern: Pattern = _VERB_AND_WORD) -> pd.Series:
    """The cluster of each phrase, such as the lemma of its verb."""
    spellings = phrases.astype("str")
    lemmas = {
        text: cluster_of(Phrase.parse(text.replace("_", " ")), pattern)
        for text in spellings.dropna().unique()
    }
    return spellings.map(lemmas).astype("str")


def together(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Each unit of these tables once, for one pass. A negative may also be a placebo's item."""
    first, *others = tables
    whole = pd.concat([first, *(table for table in others if len(table))], ignore_index=True)
    return whole.drop_duplicates("item")


def tally(items: pd.DataFrame) -> Counter[tuple[str, str]]:
    """The number of items by split and role."""
    return Counter(zip(items["split"], items["role"], strict=True))
