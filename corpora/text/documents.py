"""Text corpora on disk, streamed one document at a time."""

import re
import unicodedata
from functools import partial
from pathlib import Path

from corpora.errors import InputError
from corpora.io.audio import AUDIO_SUFFIXES
from corpora.io.files import digest, digest_bytes, json_lines, open_text, stamp, suffix_of
from corpora.io.tables import find_column, table_chunks
from corpora.layouts import Layout, Location
from corpora.records import Corpus, Drop, Entries, ReadOptions, Segment

DOCUMENT_COLUMNS = ("text", "content", "sentence", "body", "document")
JSON_SUFFIXES = frozenset({".jsonl", ".ndjson", ".json"})
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".parquet"})
TEXT_SUFFIXES = JSON_SUFFIXES | TABLE_SUFFIXES | {".txt", ".train"}

_DOCUMENTS_IN_MEMORY = 64
_PARAGRAPH_CHARACTERS = 2_000
_LONGEST_PARAGRAPH = 1_000_000
_NOT_CORPUS_TEXT = re.compile(r"(readme|licen[sc]e|copying|dataset_info)\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.?!][\"'”’)]*\s*$")


def open_text_corpus(location: Location, options: ReadOptions) -> Corpus | None:
    if any(file.suffix.lower() in AUDIO_SUFFIXES for file in location.files):
        return None
    files = [file for file in location.files if suffix_of(file) in TEXT_SUFFIXES]
    if location.path.is_dir():
        files = [file for file in files if not _NOT_CORPUS_TEXT.match(file.name)]
    if not files:
        return None
    read = partial(read_documents, files, options.text_column)
    return Corpus("text", False, digest(stamp(files), options.text_column), read)


def document(text: str | None, name: object = None) -> Segment:
    """A document is named after its content, so that no result depends on the order of files."""
    # JSON can hold half of a surrogate pair, which no tokenizer or table can.
    encoded = unicodedata.normalize("NFC", text or "").encode(errors="replace")
    content = digest_bytes(encoded)
    id = content[:12] if name is None else f"{name}#{content[:6]}"
    return Segment(id, id, encoded.decode())


def read_documents(files: list[Path], text_column: str | None = None) -> Entries:
    choices = (text_column,) if text_column else DOCUMENT_COLUMNS
    for file in files:
        if suffix_of(file) in JSON_SUFFIXES:
            yield from _json_documents(file, choices)
        elif suffix_of(file) in TABLE_SUFFIXES:
            for chunk in table_chunks(file, {choices[0]: choices}, _DOCUMENTS_IN_MEMORY):
                names = chunk["id"] if "id" in chunk else [None] * len(chunk)
                yield from map(document, chunk[choices[0]], names)
        else:
            yield from _paragraphs(file)


def _json_documents(file: Path, choices: tuple[str, ...]) -> Entries:
    found_text, fields = False, {}
    for line in json_lines(file):
        if isinstance(line, Drop):
            yield line
            continue
        place, record = line
        column = choices[0] if choices[0] in record else find_column(record, choices)
        if column and isinstance(record[column], str):
            found_text = True
            yield document(record[column], record.get("id"))
            continue
        fields.update(dict.fromkeys(record))
        yield Drop(place, "line has no text")
    if fields and not found_text:
        raise InputError(
            f"{file} has no text under '{choices[0]}'. Choose a column with --text-column: "
            f"{', '.join(fields)}."
        )


def _paragraphs(file: Path) -> Entries:
    """Plain text has no documents, so each paragraph, or run of sentences, stands for one."""
    lines: list[str] = []
    size = 0
    with open_text(file) as stream:
        for line in stream:
            if not line.isspace():
                lines.append(line)
                size += len(line)
            is_full = size > _PARAGRAPH_CHARACTERS and _SENTENCE_END.search(line[-20:])
            if lines and (line.isspace() or is_full or size > _LONGEST_PARAGRAPH):
                yield document("".join(lines).strip())
                lines, size = [], 0
    if lines:
        yield document("".join(lines).strip())


LAYOUT = Layout("text files", 90, open_text_corpus)
