"""A study's logits, joined to their counts and covariates."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from corpora.ledger import Ledger
from speechprobe.keys import Key
from speechprobe.recipes.verb_particle.construction import Wording
from speechprobe.recipes.verb_particle.counts import Counts
from speechprobe.recipes.verb_particle.results import KeptSample, Result
from speechprobe.recipes.verb_particle.statistics.predictors import (
    PREDICTORS,
    add_predictors,
    with_counts,
)
from speechprobe.recipes.verb_particle.statistics.sweeps import TokensSeen
from speechprobe.stats.permutation import swap_between_groups

_LABELS = ["phrase", "lemma", "segment", "recording", "speaker"]
_COVARIATES = ["phrase", "lemma", "segment", "position", "recording"]
_SPEECH_COVARIATES = [
    *("duration", "speech_rate", "pause_before", "pause_after", "alignment_score", "speaker")
]
_COUNTS = ["phrase_count", "verb_count"]


@dataclass(frozen=True)
class Logits:
    """A study's results with all that its statistics join to them. Counts are by model."""

    sample: KeptSample
    results: Sequence[Result]
    counts: Mapping[str, Counts]
    second_counts: Mapping[str, Counts] = field(default_factory=dict)
    wording: Wording = field(default_factory=Wording)
    _counted: dict[Hashable, tuple[pd.DataFrame, Ledger]] = field(default_factory=dict, init=False)

    @property
    def tokens_seen(self) -> TokensSeen:
        seen = {result.key.checkpoint: result.method.tokens_seen for result in self.results}
        return {checkpoint: tokens for checkpoint, tokens in seen.items() if tokens is not None}

    def counted(self, result: Result) -> tuple[pd.DataFrame, Ledger]:
        """The test items that the result has. Those that the ledger drops have no predictors."""
        # The acoustic control takes the counts of the first model, which is a speech model.
        owner = self.results[0] if result.key.control == "acoustic" else result
        placebo = result.key.variant if result.key.control == "placebo" else None
        if (basis := (placebo, owner.key.model, *result.dropped)) not in self._counted:
            items = _covariates(self.sample.behind(result.key))
            items = items.drop(list(result.dropped), errors="ignore")
            self._counted[basis] = self._with_counts(items, owner.key.model)
        return self._counted[basis]

    def tests(self, sample: KeptSample, model: str) -> pd.DataFrame:
        """All the test items of the study's sample or a placebo's, with a model's counts."""
        return self._with_counts(_covariates(sample), model)[0]

    def _with_counts(self, items: pd.DataFrame, model: str) -> tuple[pd.DataFrame, Ledger]:
        joined = items.merge(self.counts[model].table, "left", "phrase")
        joined = joined.set_axis(items.index).astype(dict.fromkeys(_COUNTS, float))
        usable, ledger = add_predictors(
            joined.assign(logit=0.0, layer=0), items.index.to_series(), self.wording.lead
        )
        return joined.join(usable[list(PREDICTORS)]), ledger

    def rows(self, result: Result) -> Iterator[tuple[Key, pd.DataFrame]]:
        """The table of each key in a result, as logits.parquet shows it."""
        items, _ = self.counted(result)
        for key, logits in result.logits():
            yield key, (rows := _joined(logits, items))
            if key.is_main and "permuted" in result.method.controls:
                columns, seed = [*_COUNTS, *PREDICTORS], result.method.study_seed
                swapped = swap_between_groups(with_counts(rows), "phrase", columns, seed)
                yield key._replace(control="permuted"), swapped.reset_index(drop=True)

    def with_unscored(self, result: Result, rows: pd.DataFrame) -> pd.DataFrame:
        """A migrated run may lack the logits of items without counts, which were lost even so."""
        items, _ = self.counted(result)
        unscored = items[~items.index.isin(rows["item"].unique()) & items["freq"].isna()]
        return pd.concat([rows, unscored.assign(layer=rows["layer"].max())], ignore_index=True)


def _joined(logits: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """The rows of the known items, each beside its item's. An id is looked up once."""
    codes, ids = logits["item"].factorize()
    places = items.index.get_indexer(pd.Index(ids, dtype=pd.StringDtype()))[codes]
    known = items.take(places[places >= 0])
    rows = logits[places >= 0].assign(item=known.index.astype(pd.StringDtype()))
    return pd.concat([table.reset_index(drop=True) for table in (rows, known)], axis=1)


def _covariates(sample: KeptSample) -> pd.DataFrame:
    """What a formula can know of each test item besides its counts, by the item's id."""
    names = (
        _COVARIATES
        + _SPEECH_COVARIATES * sample.is_speech
        + ["word_freq"] * ("word_freq" in sample.items)
    )
    tests = sample.items[sample.items["split"] == "test"].set_index("item").rename_axis(None)
    return tests[names].astype(
        {name: pd.StringDtype() if name in _LABELS else float for name in names}
    )
