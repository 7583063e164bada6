"""Other words of a unit's segment, named by their place beside the unit or by a column."""

import pandas as pd

from corpora.errors import InputError, UnusableError
from corpora.language.words import Span, word_spans
from corpora.records import Drop, Segment
from corpora.units.labels import column_meant
from corpora.units.spans import spans_of

UNIT, PREVIOUS, NEXT = PLACES = "unit", "previous", "next"
AT_COLUMNS = ["at_char_start", "at_char_end", "at_start", "at_end"]


def column_named(units: pd.DataFrame, name: str, flag: str) -> str:
    """The column that a user means by the value of a flag."""
    names = list(units.columns.drop("source", errors="ignore"))
    if found := column_meant(names, name):
        return found
    raise InputError(f"{flag}: the units have no column '{name}'. They have: {', '.join(names)}.")


def with_word_at(units: pd.DataFrame, at: str, timed: bool) -> tuple[pd.DataFrame, list[Drop]]:
    """The units that have such a word, with its AT_COLUMNS, and the reason that others have none.

    `at` is one of PLACES, or else a column that holds the word. Without `timed`, its times are 0.
    """
    cells = [None] * len(units) if at in PLACES else units[column_named(units, at, "--at")]
    fields = units.reindex(columns=["item", "source", "char_start", "char_end", "start", "end"])
    found: dict[int, tuple[float, ...]] = {}
    drops = []
    for (row, id, segment, first, last, start, end), cell in zip(
        fields.reset_index(drop=True).itertuples(name=None), cells, strict=True
    ):
        try:
            span = _span(segment.text, (first, last), at, cell)
            if not timed:
                found[row] = *span, 0.0, 0.0
            else:
                found[row] = (
                    *span,
                    *((start, end) if span == (first, last) else _when(segment, span)),
                )
        except UnusableError as error:
            drops.append(Drop.because(id, error))
    kept = units.iloc[list(found)].reset_index(drop=True)
    return kept.assign(**pd.DataFrame(found.values(), columns=AT_COLUMNS)), drops


def _span(text: str, unit: Span, at: str, cell: object) -> Span:
    if at == UNIT:
        return unit
    if at in PLACES:
        before = [span for span in word_spans(text) if span[1] <= unit[0]][-1:]
        after = [span for span in word_spans(text) if span[0] >= unit[1]][:1]
        if not (beside := before if at == PREVIOUS else after):
            raise UnusableError(f"unit has no {at} word")
        return beside[0]
    if pd.Series([cell]).isna().all() or not str(cell).strip():
        raise UnusableError("row names no word to edit")
    if len(spans := spans_of(str(cell), text)) != 1:
        fault = "is in the text more than once" if spans else "is not in the text"
        raise UnusableError(f"word to edit {fault}", str(cell))
    return spans[0]


def _when(segment: Segment, span: Span) -> tuple[float, float]:
    assert segment.alignment
    try:
        return segment.alignment.when(*span)
    except UnusableError as error:
        raise UnusableError(f"word to edit: {error.reason}", error.detail) from error
