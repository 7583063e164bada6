"""The user's own stimuli: a table with a row for each word to read."""

import logging
import posixpath
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from corpora.errors import InputError, UnusableError
from corpora.io.files import digest
from corpora.io.numbers import is_missing, numbers_if_plain
from corpora.io.spreadsheets import as_text
from corpora.io.tables import NO_CHOICE, Chosen, Table, describe_roles, find_column, open_table
from corpora.language.names import ENGLISH
from corpora.language.transcripts import clean_transcript, utterance
from corpora.language_check import check_texts, is_language_column
from corpora.ledger import Ledger
from corpora.records import AudioSpan, Drop, Segment
from corpora.speech import columns
from corpora.speech.manifest import audio_column
from corpora.speech.paths import portable
from corpora.units import clips
from corpora.units.spans import choose_span, read_occurrence, spans_of
from corpora.units.table import GIVEN_TIMES, RESERVED, Selection, Unit, unit_table

MAX_ITEMS = 1_000_000

_NEEDED = {"text": columns.TEXT_COLUMNS, "word": ("target_word", "critical_word", "target")}
_OPTIONAL = {
    "occurrence": ("occurence",),
    **dict.fromkeys(("audio", "start", "end", "duration", "id"), ()),
    **{role: columns.OPTIONAL[role] for role in ("channel", "speaker", "recording")},
    **clips.ROLES,
}
ITEM_ROLES = (*_NEEDED, *_OPTIONAL)
_IDS = ("item", "id", "item_id", "stimulus_id", "stim_id")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Items(Selection):
    """The units of the user's own table, with its `rows` as they were written, by `item`.

    An item is named by the table's own column of ids, or else by its row's number from 1.
    """

    rows: pd.DataFrame
    unread: list[Drop]  # every row that gave no unit; a ledger lists only so many
    lines: pd.Index  # of `rows`, in the file


def read_items(
    path: Path,
    chosen: Chosen = NO_CHOICE,
    hears: bool = True,
    language: str = ENGLISH,
    check_language: bool = True,
) -> Items:
    """Read a table of stimuli. Unless a model `hears` them, no row is lost for its audio."""
    if not path.is_file():
        raise InputError(f"There is no table of items at {path}. Check --items.")
    table, written, rows = _open(path, chosen, hears)
    ids = (rows["id"] if "id" in rows else pd.Series(range(1, len(rows) + 1), rows.index)).map(str)
    is_speech = "audio" in table.taken
    heard = clips.read_clips(rows, table) if is_speech else pd.DataFrame(index=rows.index)
    cells = rows.reindex(
        columns=["text", "word", "occurrence", "speaker", "recording"], fill_value=""
    )
    cells["occurrence"] = cells["occurrence"].mask(is_missing(cells["occurrence"].map(str)), "")
    if cells["occurrence"].isin(["0", "0.0"]).any():
        raise InputError(
            f"{path} has a 0 in '{table.taken['occurrence']}'. Count from 1, and leave the cell"
            " empty where the word is in its text once."
        )
    cells[["span", "fault"]] = heard.reindex(columns=["span", "fault"]).astype(object)
    cells["file"] = portable(rows["audio"]) if is_speech else ""

    units, unread = {}, []
    for line, text, word, nth, speaker, recording, span, fault, file in cells.itertuples(name=None):
        try:
            if hears and isinstance(fault, UnusableError):
                raise fault
            audio = span if is_speech else None
            segment = _segment(text, audio, file, recording, speaker, language)
            units[line] = _unit(
                replace(segment, trusts_language=not check_language), text, word, nth
            )
        except UnusableError as error:
            unread.append(Drop.because(as_text(ids[line]), error))
    ledger = Ledger.of("items", "rows", len(units), unread)
    if not units:
        example = f"; as in '{unread[0].detail}'" * bool(unread[0].detail)
        raise InputError(f"No row of {path} can be read ({ledger.summary()}{example}).")

    lines = list(units)
    stated = {name: written[name] for name in written.columns if is_language_column(name)}
    check_texts(
        replace(unit.segment, attributes={name: cells[line] for name, cells in stated.items()})
        for line, unit in units.items()
    )
    found = unit_table(units.values()).assign(item=[*map(as_text, ids[lines])])
    if "word_start" in table.taken:
        found[GIVEN_TIMES] = heard.loc[lines, list(clips.ROLES)].to_numpy()
    others = _other_columns(written.loc[lines], table).reset_index(drop=True)
    by_item = written.set_axis(pd.Index([*map(as_text, ids)]))
    return Items(found.join(others), ledger, is_speech, by_item, unread, written.index)


def _open(path: Path, chosen: Chosen, hears: bool) -> tuple[Table, pd.DataFrame, pd.DataFrame]:
    """The table with its roles settled, its cells as written, and its cells by role."""
    table = open_table(path, _NEEDED, _OPTIONAL, chosen)
    written, names = table.as_written(MAX_ITEMS), table.header.names
    audio = chosen.get("audio") or audio_column(path, chosen) or ""
    times = clips.time_columns(names, chosen)
    unheard = dict.fromkeys([*times, "channel"], "")
    usual = (find_column(names, [name]) for name in _IDS)
    id = chosen.get("id", next((n for n in usual if n and _names_each_row(written[n])), ""))
    table = table.choosing({"audio": audio, "id": id} | (times if audio and hears else unheard))
    # A name that can mean something else gets its role only if the cells bear it out.
    guessed = {role: written[name] for role, name in table.taken.items() if role not in chosen}
    table = table.choosing({r: "" for r, c in guessed.items() if not columns.can_hold(r, c)})
    rows = pd.DataFrame({role: written[name] for role, name in table.taken.items()})
    if id and not _names_each_row(rows["id"]):
        raise InputError(
            f"{path}: '{id}' does not give each row an id of its own. Name another column with"
            " --column id=NAME, or leave that out."
        )
    clips.refuse_doubtful_times(rows, table, chosen)
    log.info(describe_roles(path.name, table.taken))
    return table, written, rows


def _names_each_row(cells: pd.Series) -> bool:
    return cells.is_unique and bool((cells != "").all())


def _segment(
    text: str, span: AudioSpan | None, file: str, recording: str, speaker: str, language: str
) -> Segment:
    """Rows with the same text and audio get the same segment, and so share a forward pass."""
    if not text:
        raise UnusableError("row has no text")
    known = text, recording, speaker
    if span is None:
        text = unicodedata.normalize("NFC", text)
        id = f"text-{digest(*known)[:10]}"
        return Segment(id, recording or id, text, None, speaker or None, language)
    stem = posixpath.splitext(file.replace("\\", "/"))[0]
    id = f"{stem}-{digest(*known, file, span.start, span.end, span.channel)[:6]}"
    segment = utterance(id, recording or stem, text, span, speaker, language=language)
    if isinstance(segment, Drop):
        raise UnusableError(segment.reason, segment.detail)
    return segment


def _unit(segment: Segment, written: str, word: str, occurrence: str) -> Unit:
    if not word:
        raise UnusableError("row names no word")
    language = segment.language
    spoken = clean_transcript(word, language) if segment.audio else word
    if segment.audio and len(spans_of(word, written, language)) > len(
        spans_of(spoken, segment.text, language)
    ):
        raise UnusableError("word stands in brackets or another mark, which is not speech", word)
    nth = read_occurrence(occurrence) if occurrence else None
    return Unit(segment, *choose_span(spoken, segment.text, nth, language))


def _other_columns(written: pd.DataFrame, table: Table) -> pd.DataFrame:
    """The user's columns for the units. One with a name of ours gets `items_` in front."""
    same = [name for role, name in table.taken.items() if name in RESERVED and name == role]
    same += [name for name in ["item"] if table.taken.get("id") == name]
    return pd.DataFrame(
        {
            f"items_{name}" if name in RESERVED else name: numbers_if_plain(cells)
            for name, cells in written.drop(columns=same).items()
        },
        written.index,
    )
