"""The run folder's tables of words, items and drops."""

import logging
from collections.abc import Iterable

import pandas as pd

from corpora.items import Item
from corpora.ledger import DROP_COLUMNS, Ledger
from corpora.spreadsheets import as_text, write_csv
from corpora.words import word_spans
from speechprobe.align.export import write_textgrids
from speechprobe.study.aligning import Study
from speechprobe.study.folder import Folder

log = logging.getLogger(__name__)

_ITEM_COLUMNS = [
    *("item", "segment", "recording", "text", "char_start", "char_end"),
    *("split", "role", "word", "phrase", "start", "end", "experiment"),
]


def write_items(folder: Folder, study: Study) -> bool:
    """Returns whether the table has changed."""
    rows = []
    for item in study.items:
        text = as_text(item.segment.text)
        shift = len(text) - len(item.segment.text)  # spans index the text as it is written
        word = study.time_of(item)
        span, times = (
            (item.char_start + shift, item.char_end + shift),
            (word and word.start, word and word.end),
        )
        labels = (item.split, item.role, item.word, item.phrase)
        rows.append(
            (
                item.id,
                item.segment.id,
                item.segment.recording,
                text,
                *span,
                *labels,
                *times,
                item.experiment,
            )
        )
    path = folder.path / "items.csv"
    before = path.read_bytes() if path.exists() else None
    write_csv(pd.DataFrame(rows, columns=_ITEM_COLUMNS), path)
    return path.read_bytes() != before


def write_words(folder: Folder, study: Study) -> None:
    rows = []
    for id, timing in study.timings.items():
        text = timing.segment.text
        index_of = {start: index for index, (start, _) in enumerate(word_spans(text))}
        rows += [
            (id, index_of[w.char_start], text[w.char_start : w.char_end], w.start, w.end, w.score)
            for w in timing.words
        ]
    columns = ["segment", "index", "word", "start", "end", "score"]
    write_csv(pd.DataFrame(rows, columns=columns), folder.path / "words.csv")


def export_textgrids(folder: Folder, study: Study, aligner: str) -> None:
    grids = folder.path / "textgrids"
    if aligner == str(grids):
        return  # they are the source of the times
    aligned = ((timing.segment, timing.words, timing.duration) for timing in study.timings.values())
    if edited := write_textgrids(aligned, grids, folder.store / "textgrids.json"):
        log.warning(
            "%d edited TextGrids, such as %s, were left alone. To use their times, add"
            " --aligner %s.",
            *(len(edited), edited[0].name, grids),
        )


def write_ledgers(folder: Folder, ledgers: Iterable[Ledger]) -> pd.DataFrame:
    """Writes dropped.csv and funnel.csv, and returns the funnel."""
    ledgers = list(ledgers)
    drops = [row for ledger in ledgers for row in ledger.rows()]
    write_csv(pd.DataFrame(drops, columns=DROP_COLUMNS), folder.path / "dropped.csv")
    steps = [
        (
            own.step,
            own.unit,
            own.entered,
            own.kept,
            "\n".join(f"{n:,}: {why}" for why, n in own.reasons.most_common()),
        )
        for own in ledgers
    ]
    funnel = pd.DataFrame(steps, columns=["step", "unit", "entered", "kept", "reasons"])
    write_csv(funnel.drop(columns="reasons"), folder.path / "funnel.csv")
    return funnel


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
