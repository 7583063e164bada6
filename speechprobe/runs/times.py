"""words.csv and the TextGrids: a run's word times, for people and for other programs."""

import logging
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from corpora.io.spreadsheets import write_csv
from corpora.language.words import word_spans
from corpora.records import Segment
from speechprobe.align.export import write_textgrids

log = logging.getLogger(__name__)


def write_times(folder: Path, aligned: Collection[Segment], aligner: str) -> None:
    write_csv(word_table(aligned), folder / "words.csv")
    grids = folder / "textgrids"
    if aligner == str(grids):
        return  # they are the source of the times
    if edited := write_textgrids(aligned, grids, folder / "kept" / "textgrids.json"):
        log.warning(
            "%d edited TextGrids, such as %s, were left alone. To use their times, add"
            " --aligner %s.",
            *(len(edited), edited[0].name, grids),
        )


def word_table(aligned: Collection[Segment]) -> pd.DataFrame:
    """Every word of each segment. One with no time that can be trusted has none here."""
    rows = []
    for segment in aligned:
        assert segment.alignment
        known = {w.char_start: (w.start, w.end, w.score) for w in segment.alignment.words} | {
            w.char_start: (None, None, w.score) for w in segment.alignment.untimed
        }
        rows += [
            (segment.id, index, segment.text[first:last], *known.get(first, (None, None, None)))
            for index, (first, last) in enumerate(word_spans(segment.text))
        ]
    return pd.DataFrame(rows, columns=["segment", "index", "word", "start", "end", "score"])
