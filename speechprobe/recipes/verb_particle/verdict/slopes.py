"""The slopes on which a verdict rests, with the lemma as the unit."""

from typing import Self

import numpy as np
import pandas as pd

from corpora.errors import UnusableError
from speechprobe.recipes.verb_particle.verdict.case import Measurement
from speechprobe.stats.clustered import ClusteredRegression
from speechprobe.stats.estimates import Estimate
from speechprobe.stats.intercepts import Floats

TERMS = ("freq", "predic")
INTERACTION = "freq:predic"
MIN_LEMMAS = 8
ONE_OPENING = "the words before the bracket never vary, so predictability is frequency again"

_SAME_LOG_COUNT = 1e-9


class Slopes:
    """The paper's model, `outcome ~ freq * predic + (1|phrase)`, with errors clustered by lemma.

    A slope is in SDs of the outcome for each SD of the predictor. With `like`, the predictors' SDs
    are those of another fit, so that the two slopes are for the same change in the counts.

    If all phrases open with the same words, `predic` is only `freq` again, and is left out.
    """

    def __init__(self, measured: Measurement, like: Self | None = None) -> None:
        self.measured = measured
        self.rows = measured.items.dropna(subset=list(TERMS))
        if (lemmas := self.rows["lemma"].nunique()) < MIN_LEMMAS:
            raise UnusableError(
                f"the sample has {lemmas} lemmas with counts, and needs {MIN_LEMMAS}"
            )
        for column in ("outcome", *TERMS):
            if self.rows[column].nunique() == 1:
                raise UnusableError(f"'{column}' is constant")
        freq, predic = (self.rows[term].to_numpy(float) for term in TERMS)
        self.has_one_opening = bool(np.ptp(np.logaddexp(freq, freq - predic)) < _SAME_LOG_COUNT)
        self.terms = TERMS[:1] if self.has_one_opening else TERMS
        self.outcome_sd = float(measured.items["outcome"].std())
        self.predictor_sds: pd.Series = like.predictor_sds if like else self.rows[[*TERMS]].std()
        self._groups, self._phrases = pd.factorize(self.rows["phrase"].astype(str), sort=True)
        self.regression = ClusteredRegression(
            np.column_stack([np.ones(len(self.rows)), *self._predictors()]),
            self.rows["outcome"].to_numpy(float) / self.outcome_sd,
            self._groups,
            self.rows["lemma"],
        )

    def of(self, term: str) -> Estimate:
        """Its interval includes the variation between retrained instruments, if there are any."""
        estimate, resampled = self.regression.estimate(self.column(term)), self.measured.resampled
        if resampled is None or resampled.shape[1] < 2:
            return estimate
        return estimate.widened(self.of_each(term, resampled))

    def of_each(self, term: str, replicates: pd.DataFrame) -> Floats:
        return self.regression.group_weights(self.column(term)) @ self._ordered(replicates)

    def of_mean(self, term: str, replicates: pd.DataFrame) -> Estimate:
        means = self._ordered(replicates).mean(axis=1)
        return self.regression.estimate(self.column(term), means[self._groups])

    def column(self, term: str) -> int:
        if self.has_one_opening and term not in self.terms:
            raise UnusableError(ONE_OPENING)
        return 1 + (*TERMS, INTERACTION).index(term)

    def _predictors(self) -> list[Floats]:
        freq, predic = (self._scaled(self.rows[term], term) for term in TERMS)
        return [freq] if self.has_one_opening else [freq, predic, freq * predic]

    def _scaled(self, values: pd.Series, term: str) -> Floats:
        return np.asarray((values - values.mean()) / self.predictor_sds[term], float)

    def _ordered(self, replicates: pd.DataFrame) -> Floats:
        return replicates.loc[self._phrases].to_numpy(float)


class SlopesAtFixedVerbCount(Slopes):
    """`outcome ~ freq + log(verb_count - phrase_count) + (1|phrase)`.

    In the paper's model, a higher `freq` at a fixed `predic` means a commoner verb. Here the verb's
    other uses are held fixed, so `freq` and `predic` rise together and share one coefficient.
    """

    def of(self, term: str) -> Estimate:
        return super().of("freq") * float(self.predictor_sds[term] / self.predictor_sds["freq"])

    def _predictors(self) -> list[Floats]:
        freq, other_uses = self.rows["freq"], self.rows["freq"] - self.rows["predic"]
        return [self._scaled(freq, "freq"), self._scaled(other_uses, "freq")]
