"""A corpus shaped like the paper's: clips of about 4 s with "up", a tenth of which are sampled."""

import random
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.reference import Reference, read_references
from corpora.language.tagger import locate_tagger
from corpora.language.tagging import TaggedText, tag_texts
from corpora.language.words import word_spans

POSITIVES, PER_PHRASE = 10, 2
SAMPLING = {
    "standalone": "any",
    "positives": POSITIVES,
    "min_per_phrase": PER_PHRASE,
    "max_per_phrase": PER_PHRASE,
}
_REACH_SECONDS, _SECONDS = 2.2, (2.0, 4.8)


def cut_clips(data: Path) -> pd.DataFrame:
    """The whole words around each "up" of the reference speech."""
    cuts = []
    for reference in read_references(data):
        middles = reference.times.mean(axis=1)
        for middle in middles[np.array(reference.words) == "up"]:
            first, last = np.flatnonzero(np.abs(middles - middle) < _REACH_SECONDS)[[0, -1]]
            cuts.append((reference, first, last))
    return _manifest(cuts)


def cut_many_clips(data: Path, count: int) -> pd.DataFrame:
    """More clips than there are "up"s: each is cut out in many ways, with two words before it."""
    cuts = [
        (reference, first, last)
        for reference in read_references(data)
        for first, last in combinations(range(len(reference.words)), 2)
        if _SECONDS[0] < reference.times[last, 1] - reference.times[first, 0] < _SECONDS[1]
        and reference.words[first : last + 1].count("up") == 1
        and "up" in reference.words[first + 2 : last]
    ]
    return _manifest(random.Random(0).sample(cuts, count))


def _manifest(cuts: list[tuple[Reference, int, int]]) -> pd.DataFrame:
    rows = []
    for number, (reference, first, last) in enumerate(cuts):
        segment, times = reference.segment, reference.times
        span = segment.audio.start + times[first, 0], segment.audio.start + times[last, 1]
        text = " ".join(reference.words[first : last + 1])
        rows.append((f"clip{number}", segment.recording, segment.audio.path, *span, text))
    return pd.DataFrame(rows, columns=["id", "recording", "audio", "start", "end", "text"])


def write_corpus(data: Path, path: Path, phrases: int) -> Path:
    """Keeps the commonest phrases, and repeats clips until the sample is a tenth of the corpus.

    Sampling counts a repeat once, while the baseline aligns it as it would any other segment.
    """
    clips = cut_clips(data)
    phrase = pd.Series([*map(_first_phrase, tag_texts(clips["text"].tolist(), locate_tagger()))])
    clips = clips[phrase.isin(["", *phrase[phrase != ""].value_counts().index[:phrases]])]
    size = 10 * (2 * POSITIVES + PER_PHRASE * phrases)
    shuffled = clips.sample(frac=1, random_state=0)
    corpus = shuffled.iloc[np.arange(size) % len(clips)]
    corpus.assign(id=[f"clip{number}" for number in range(size)]).to_csv(path, index=False)
    return path


def _first_phrase(tagged: TaggedText) -> str:
    """The first "up" with the verb before it, or "" if there is none."""
    spans = word_spans(tagged.text)
    words = [tagged.text[first:last] for first, last in spans]
    place = words.index("up")
    has_verb = place and tagged.part_of_speech(spans[place - 1]) == "VERB"
    return f"{words[place - 1]} up" if has_verb else ""
