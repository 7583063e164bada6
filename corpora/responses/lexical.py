"""The strong baseline: what can be told of a word without any model."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
import regex
import wordfreq
from wordfreq.tokens import simple_tokenize

from corpora.responses.dataset import Dataset, Floats, Stimulus

SPILLOVER = 2  # earlier words that still slow a reader

_COMMON_BANDS = 400  # wordfreq's bands are centibels, so these words are 1 in 10,000 or commoner
_RAREST = 1e-8  # where its lists end
_ENDS_SENTENCE = regex.compile(r"\p{Sentence_Terminal}\p{P}*$")
_CLOSING_MARKS = regex.compile(r"\p{P}*")
_ENDS_WITH_MARK = regex.compile(r"\p{P}$")


def with_lexical_baseline(dataset: Dataset) -> Dataset:
    """Add to the baseline the length, log frequency and punctuation of each unit and two before.

    A sentence has the mean log frequency of its words. A note says where frequencies came from.
    """
    if dataset.units is None:
        texts = [_units(stimulus) for stimulus in dataset.stimuli]
        frequencies, source = _frequencies(_count(texts))
        predictors = [_with_earlier(_describe_all(units, frequencies)) for units in texts]
    else:
        texts = [*map(_up_to, *(dataset.units[c] for c in ("text", "char_start", "char_end")))]
        frequencies, source = _frequencies(_count(texts), dataset.units["source"][0].language)
        described = [_describe_all(words, frequencies) for words in texts]
        usual = np.vstack(described).mean(axis=0)
        predictors = [_with_earlier(words, usual)[-1:] for words in described]
    return replace(
        dataset,
        baseline=np.hstack([dataset.baseline, np.vstack(predictors)]),
        notes=[*dataset.notes, f"{dataset.name}: the strong baseline's frequencies are {source}."],
    )


def _units(stimulus: Stimulus) -> list[str]:
    ends = [0, *(end for _, end in stimulus.spans)]
    return [stimulus.text[start:end].strip() for start, end in pairwise(ends)]


def _up_to(text: str, char_start: int, char_end: int) -> list[str]:
    """The words before an item, and the item, each with its punctuation."""
    closing = _CLOSING_MARKS.match(text, char_end)
    assert closing
    return [*text[:char_start].split()[-SPILLOVER:], text[char_start : closing.end()]]


def _count(texts: list[list[str]]) -> Counter[str]:
    return Counter(chain.from_iterable(map(_tokens, chain(*texts))))


def _tokens(unit: str) -> list[str]:
    return list(simple_tokenize(unit.replace("’", "'")))


def _frequencies(
    counts: Counter[str], language: str | None = None
) -> tuple[Mapping[str, float], str]:
    """Frequencies and their source. A list of items cannot tell its language as a text does."""
    language = language or _language_of(counts)
    if language not in wordfreq.available_languages("small"):
        counted = {word: count / counts.total() for word, count in counts.items()}
        return counted, "counted in its own texts, since no list of wordfreq's fits them"
    listed = wordfreq.get_frequency_dict(language)
    found = sum(count for word, count in counts.items() if word in listed) / max(counts.total(), 1)
    return listed, f"from wordfreq's list for '{language}', which has {found:.1%} of the words"


def _language_of(counts: Counter[str]) -> str | None:
    """That whose common words the texts use most."""
    shares = {}
    for language, path in sorted(wordfreq.available_languages("small").items()):
        common = chain.from_iterable(wordfreq.read_cBpack(path)[:_COMMON_BANDS])
        shares[language] = sum(counts[word] for word in common)
    best = max(shares, key=shares.__getitem__)
    # Common words are about two thirds of running text, and under a third in a foreign list.
    return best if shares[best] > counts.total() / 3 else None


def _describe_all(units: list[str], frequencies: Mapping[str, float]) -> Floats:
    return np.array([_describe(unit, frequencies) for unit in units])


def _describe(unit: str, frequencies: Mapping[str, float]) -> list[float]:
    logs = [np.log10(frequencies.get(token, _RAREST) / _RAREST) for token in _tokens(unit)]
    return [
        sum(map(str.isalnum, unit)),
        float(np.mean(logs or 0)),
        bool(_ENDS_WITH_MARK.search(unit)),
        bool(_ENDS_SENTENCE.search(unit)),
    ]


def _with_earlier(described: Floats, usual: Floats | None = None) -> Floats:
    """Each row beside the rows before it. Before a text begins, `usual` or its mean stands in."""
    usual = described.mean(axis=0) if usual is None else usual
    padded = np.vstack([*[usual] * SPILLOVER, described])
    return np.hstack([padded[start : start + len(described)] for start in range(SPILLOVER, -1, -1)])
