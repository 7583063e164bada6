"""What a study's report is made from."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from speechprobe.keys import CONDITION_COLUMNS, Key, checkpoint_names, keys_of
from speechprobe.recipes.verb_particle.construction import Wording
from speechprobe.recipes.verb_particle.folder.profile import Profile
from speechprobe.recipes.verb_particle.statistics.fits import Tables
from speechprobe.recipes.verb_particle.statistics.sweeps import TokensSeen, is_earlier_checkpoint

EXTREMES = 4


@dataclass(frozen=True)
class Clip:
    """Paths from the run folder. The page links to them and never holds a voice."""

    text: str
    audio: str
    spectrogram: str


@dataclass(frozen=True)
class Evidence:
    corpus: str
    wording: Wording
    tables: Tables
    methods: str
    is_speech: bool = False
    cautions: list[str] = field(default_factory=list)
    tokens_seen: TokensSeen = field(default_factory=dict)
    items: pd.DataFrame = field(default_factory=pd.DataFrame)
    profile: Profile = field(default_factory=Profile)

    def table(self, name: str, key: Key | None = None) -> pd.DataFrame:
        whole = self.tables.get(name, pd.DataFrame())
        return whole if key is None else key.rows_of(whole)

    def controls_of(self, name: str, key: Key, control: str) -> pd.DataFrame:
        """The rows of one of a key's controls, over all its seeds."""
        rows = self.table(name)
        if rows.empty:
            return rows
        columns = ["experiment"] if control == "acoustic" else CONDITION_COLUMNS
        is_own = (rows[columns] == [getattr(key, column) for column in columns]).all(axis=1)
        return rows[is_own & (rows["over" if "over" in rows else "control"] == control)]

    @cached_property
    def main_keys(self) -> list[Key]:
        tables = map(self.table, ("phrases", "elsewhere", "problems"))
        keys = list(dict.fromkeys(key for table in tables for key in keys_of(table)))
        return [key for key in keys if key.is_main] or keys

    @cached_property
    def featured(self) -> list[Key]:
        """The keys that get a verdict and panels: of a sweep, only the last checkpoint."""
        return [
            key
            for key in self.main_keys
            if not is_earlier_checkpoint(key.checkpoint, self.tokens_seen)
        ]

    def of_featured(self, name: str) -> pd.DataFrame:
        """The featured keys' rows of a table, with each key's name as `view` and its `order`."""
        parts = [
            self.table(name, key).assign(view=self.name(key), order=order)
            for order, key in enumerate(self.featured)
        ]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    def extreme_phrases(self, key: Key) -> dict[str, pd.DataFrame]:
        """The phrases with the highest and the lowest mean logit."""
        if (phrases := self.table("phrases", key)).empty:
            return {}
        ranked, count = phrases.sort_values("logit"), min(EXTREMES, len(phrases) // 2)
        return {"Most": ranked.iloc[::-1].head(count), "Least": ranked.head(count)}

    def typical_items(self) -> dict[tuple[Key, str], str]:
        """In speech, by key and extreme phrase, the item nearest the phrase's mean logit."""
        typical = {}
        for key in self.featured if self.is_speech else ():
            for phrases in self.extreme_phrases(key).values():
                logits = self.table("views", key).merge(self.items[["item", "phrase"]])
                for phrase, mean in zip(phrases["phrase"], phrases["logit"], strict=True):
                    spoken = logits[logits["phrase"] == phrase].set_index("item")["logit"]
                    typical[key, phrase] = str((spoken - mean).abs().idxmin())
        return typical

    def name(self, key: Key) -> str:
        """As short as it can be while telling the featured keys apart."""
        keys = self.featured
        parts = [checkpoint_names(other.checkpoint for other in [*keys, key])[key.checkpoint]]
        if key.component not in ("text", "none", "acoustic"):
            parts.append(key.component)
        for column in ("experiment", "control", "seed", "variant"):
            if len({getattr(other, column) for other in keys}) > 1:
                parts.append(
                    f"(seed {key.seed})" if column == "seed" else f"({getattr(key, column)})"
                )
        return " ".join(parts)
