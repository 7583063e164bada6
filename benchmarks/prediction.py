"""How often `predict`'s interval for the contribution of training excludes zero.

Each trial draws texts, responses and embeddings afresh. A random embedding gives every word type
a random vector and every token some noise. False alarms compare one such embedding with others;
power compares one that also encodes the words' true effects.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from corpora.ledger import Ledger
from corpora.responses.dataset import Floats, word_dataset
from speechprobe.analyses.encoding.intervals import Interval, beyond_twins
from speechprobe.analyses.encoding.scoring import score_measure

VOCABULARY, WIDTH, FOLDS = 500, 32, 5
TWINS = (1, 3)
PLANTED = (0.6, 0.9)  # in a "trained" embedding, one dimension has this r with the effects


@dataclass(frozen=True)
class Design:
    texts: int
    words: int  # in an average text
    word_effect: float  # SD, where the noise has 1


DESIGNS = [
    Design(texts, words, effect) for texts, words in ((10, 200), (55, 50)) for effect in (0, 0.7)
]


def trial(design: Design, rng: np.random.Generator) -> dict[tuple[float, int, str], Interval]:
    """The interval for each planted strength, number of twins and estimator."""
    lengths = rng.integers(design.words // 2, design.words * 3 // 2, design.texts)
    zipf = 1 / np.arange(1, VOCABULARY + 1)
    words = rng.choice(VOCABULARY, lengths.sum(), p=zipf / zipf.sum())
    effects = rng.normal(size=VOCABULARY)
    text = np.repeat(np.arange(design.texts), lengths)
    # Like reading times, the noise is skewed and some texts are slower throughout.
    noise = rng.exponential(size=len(words)) + rng.normal(0, 0.5, design.texts)[text]
    responses = pd.DataFrame(
        {
            "text": text.astype(str),
            "index": np.concatenate([np.arange(length) for length in lengths]),
            "measure": "time",
            "response": design.word_effect * effects[words] + noise,
        }
    )
    texts = {str(id): ["word"] * length for id, length in enumerate(lengths)}
    dataset = word_dataset("simulated", texts, responses, Ledger("", ""))

    def embedding(planted: float = 0) -> Floats:
        types = rng.normal(size=(VOCABULARY, WIDTH))
        types[:, 0] = np.sqrt(1 - planted**2) * types[:, 0] + planted * effects
        return types[words] + rng.normal(0, 0.3, (len(words), WIDTH))

    twins = [score_measure(dataset, "time", embedding(), FOLDS, 0) for _ in range(max(TWINS))]
    intervals = {}
    for planted in (0, *PLANTED) if design.word_effect else (0,):
        trained = score_measure(dataset, "time", embedding(planted), FOLDS, 0)
        for count in TWINS:
            for name in ("ols", "ridge"):
                others = [twin.estimates[name] for twin in twins[:count]]
                intervals[planted, count, name] = beyond_twins(trained.estimates[name], others)
    return intervals


def rate(hits: Floats) -> str:
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return f"{100 * hits.mean():.1f} [{100 * low:.1f}, {100 * high:.1f}]"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("Percent of trials, with 95% Wilson intervals. Power counts only intervals above zero.")
    for index, design in enumerate(DESIGNS):
        rng = np.random.default_rng([options.seed, index])
        trials = [trial(design, rng) for _ in range(options.trials)]
        print(design)
        for planted, twins, estimator in trials[0]:
            r, low, high = np.array([result[planted, twins, estimator] for result in trials]).T
            kind = f"power for a contribution of {r.mean():.3f}" if planted else "false alarms"
            hits = (low > 0) if planted else (low > 0) | (high < 0)
            print(f"  twins {twins}, {estimator:5}: {kind} {rate(hits)}", flush=True)


if __name__ == "__main__":
    main()
