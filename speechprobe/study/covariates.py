"""What a formula can know of each test item, besides its counts."""

import pandas as pd

from corpora.items import Item
from corpora.language.words import word_spans
from speechprobe.study.aligning import Study


def covariates(study: Study) -> pd.DataFrame:
    """What a formula can know of each test item, by its id."""
    tests = [item for item in study.items if item.split == "test"]
    table = pd.DataFrame(
        [_describe(study, item) for item in tests], index=[item.id for item in tests]
    )
    measures = table.columns.difference(["phrase", "speaker", "recording"])
    labels = table.columns.difference(measures)
    return table.astype(dict.fromkeys(measures, float) | dict.fromkeys(labels, pd.StringDtype()))


def _describe(study: Study, item: Item) -> dict[str, object]:
    segment = item.segment
    known: dict[str, object] = {
        "phrase": item.phrase,
        "position": len(word_spans(segment.text[: item.char_start])),
        "recording": segment.recording,
    }
    timing = study.timings.get(segment.id)
    if timing is None or (index := timing.index_of(item)) is None:
        return known
    words, word = timing.words, timing.words[index]
    previous_end = words[index - 1].end if index else 0.0
    next_start = words[index + 1].start if index + 1 < len(words) else timing.duration
    return known | {
        "duration": round(word.end - word.start, 6),
        "speech_rate": len(words) / (words[-1].end - words[0].start),
        "pause_before": round(word.start - previous_end, 6),
        "pause_after": round(next_start - word.end, 6),
        "alignment_score": word.score,
        "speaker": segment.speaker,
    }
