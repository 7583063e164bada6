"""The run folder's tables of words, items and drops."""

import logging
from collections.abc import Iterable

import pandas as pd

from corpora.alignment import Timed
from corpora.io.spreadsheets import as_text, write_csv
from corpora.items import Item
from corpora.language.words import word_spans
from corpora.ledger import Ledger, drop_table
from speechprobe.align.export import write_textgrids
from speechprobe.study.aligning import Study
from speechprobe.study.folder import Folder

log = logging.getLogger(__name__)


_ITEM_COLUMNS = [
    *("item", "segment", "recording"),
    *("text", "char_start", "char_end"),
    *("split", "role", "word", "phrase"),
    *("start", "end", "experiment"),
]


def write_items(folder: Folder, study: Study) -> bool:
    """Returns whether the table has changed."""
    path = folder.path / "items.csv"
    before = path.read_bytes() if path.exists() else None
    rows = [_item_row(item, study.time_of(item)) for item in study.items]
    write_csv(pd.DataFrame(rows, columns=_ITEM_COLUMNS), path)
    return path.read_bytes() != before


def _item_row(item: Item, word: Timed | None) -> tuple[object, ...]:
    text = as_text(item.segment.text)
    shift = len(text) - len(item.segment.text)  # spans index the text as it is written
    return (
        *(item.id, item.segment.id, item.segment.recording),
        *(text, item.char_start + shift, item.char_end + shift),
        *(item.split, item.role, item.word, item.phrase),
        *(word and word.start, word and word.end, item.experiment),
    )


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
    write_csv(drop_table(ledgers), folder.path / "dropped.csv")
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
