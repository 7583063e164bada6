"""The target inside other words: by its letters in text, and by its phones too in speech."""

from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd

from corpora.language.sounds.pronunciations import Phones, pronounce
from corpora.language.words import Span, fold, word_spans
from corpora.records import Drop
from corpora.units.parts import NO_PHONES, phone_units
from corpora.units.table import has_given_times
from speechprobe.recipes.verb_particle.items.rules import SamplingRules

_MOST_PARTS = 2  # a stem and its ending; more are a guess from the spelling


def host_word(text: str, rules: SamplingRules) -> Span | None:
    """The longest alphabetic word that has the target inside it; long words are the rare ones."""
    target = rules.target
    if not target or target not in (folded := rules.pattern.fold(text)):
        return None
    hosts = [
        (start, end)
        for start, end in word_spans(text)
        if (word := folded[start:end]) != target and target in word and word.isalpha()
        if not rules.spoken_subwords or is_said_inside(target, word)
    ]
    return max(hosts, key=lambda span: span[1] - span[0], default=None)


def is_compound(word: str, target: str, verbs: set[str]) -> bool:
    """As *setup* and *breakups* are. *Update* and *upset* stay: they do not spell a phrase."""
    stem = word.removesuffix("s")
    return stem.endswith(target) and len(verb := stem.removesuffix(target)) > 1 and verb in verbs


def is_said_inside(target: str, word: str) -> bool:
    """Whether a word has the target's letters once and can have its phones once.

    With two of either, the phones that are heard might not be those of the letters that are read.

    >>> [is_said_inside("up", word) for word in ("update", "supper", "soup", "apply")]
    [True, True, False, False]
    """
    return word.count(target) == 1 and any(_count_in(way, target) == 1 for way in ways_to_say(word))


def can_be_negative(target: str, word: str) -> bool:
    """Whether a word is longer than the target and without its phones, however it is said."""
    ways, longest = ways_to_say(word), max(map(len, ways_to_say(target)))
    return bool(ways) and all(len(way) > longest and not _count_in(way, target) for way in ways)


@cache
def ways_to_say(word: str) -> list[Phones]:
    """The dictionary's, and none for a word that it lacks."""
    parts = pronounce(word) if word.isascii() else []
    if not 0 < len(parts) <= _MOST_PARTS:
        return []
    return [tuple(phone for part in way for phone in part) for way in product(*parts)]


def at_their_phones(items: pd.DataFrame, target: str) -> tuple[pd.DataFrame, list[Drop]]:
    """The timed items, with those of the subword experiment cut to part of their word.

    A positive is the target's phones. Its negative lasts exactly as long, so that duration is no
    cue: it starts at one of its word's phones, and ends as near to the end of one as it can.
    """
    added = items[items["experiment"] == "subword"]
    positives, negatives = (added[added["role"] == role] for role in ("subword", "negative"))
    found = _target_phones(positives, target)
    phones = dict(list(phone_units(added)[0].groupby("part_of")))
    items, drops = items.assign(phones=pd.Series(dtype="str")), []
    negative_of = dict(zip(negatives["segment"], negatives.index, strict=True))
    for row, item, segment in zip(
        positives.index, positives["item"], positives["segment"], strict=True
    ):
        if (other := negative_of.get(segment)) is None:
            continue  # it has failed, and takes this one with it
        if item not in found.index or items["item"][other] not in phones:
            is_heard = item in phones and item not in found.index
            drops.append(Drop(item, f"'{target}' is not said in it" if is_heard else NO_PHONES))
            continue
        start, duration, labels = found.loc[item, ["start", "duration", "phone"]]
        if stretch := _stretch(phones[items["item"][other]], duration):
            for index, (first, said) in ((row, (start, labels)), (other, stretch)):
                cut = first, round(first + duration, 6), duration, said
                items.loc[index, ["start", "end", "duration", "phones"]] = cut
        else:
            drops.append(Drop(item, "its negative is shorter than it"))
    return items, drops


def read_inside(units: pd.DataFrame, target: str, hears: bool) -> tuple[pd.DataFrame, list[Drop]]:
    """The user's units, with each word that has the target inside it read there, as in training.

    Times that the user gave stay as they are.
    """
    words = units["word"].map(fold)
    is_host = (words != target) & words.str.isalpha() & words.str.contains(target, regex=False)
    if hears:
        is_host &= words.map(partial(is_said_inside, target))
    ends = units["char_start"] + words.str.rfind(target) + len(target) - 1
    units = units.assign(focus=ends.where(is_host))
    is_cut = is_host & ~has_given_times(units)
    if not hears or not is_cut.any():
        return units, []
    times = _target_phones(units[is_cut], target)[["start", "end"]].reindex(units["item"][is_cut])
    units.loc[is_cut, ["start", "end"]] = times.to_numpy(float)
    lost = units["start"].isna()
    return units[~lost], [Drop(id, f"'{target}' has no phone times") for id in units["item"][lost]]


def _target_phones(words: pd.DataFrame, target: str) -> pd.DataFrame:
    """By item, the target's phones in each word that has them once."""
    found = pd.concat(phone_units(words, way)[0] for way in ways_to_say(target))
    return found.drop_duplicates("part_of", keep=False).set_index("part_of")


def _stretch(phones: pd.DataFrame, duration: float) -> tuple[float, str] | None:
    """The start of a stretch of a word, and the phones in it."""
    starts, ends = phones["start"].to_numpy(), phones["end"].to_numpy()
    if not len(possible := starts[np.round(ends[-1] - starts - duration, 6) >= 0]):
        return None
    start = possible[np.abs(possible[:, None] + duration - ends).min(axis=1).round(6).argmin()]
    is_inside = (starts >= start) & (np.round(starts - start - duration, 6) < 0)
    return float(start), " ".join(phones["phone"][is_inside])


def _count_in(phones: Phones, target: str) -> int:
    ways = ways_to_say(target)
    return sum(any(phones[n : n + len(way)] == way for way in ways) for n in range(len(phones)))
