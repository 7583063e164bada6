"""Writing Praat TextGrids, without ever overwriting one that the user has edited."""

import io
import json
from collections.abc import Iterable
from pathlib import Path

import textgrid

from corpora.alignment import Timed
from corpora.io.files import digest_bytes, file_name, write_text
from corpora.records import Segment


class _Buffer(io.StringIO):
    def close(self) -> None:
        """textgrid closes the stream that it writes to."""


def format_textgrid(text: str, words: list[Timed], duration: float) -> str:
    tier = textgrid.IntervalTier("words", 0, duration)
    for word in words:
        tier.add(word.start, word.end, text[word.char_start : word.char_end])
    grid = textgrid.TextGrid(maxTime=duration)
    grid.append(tier)
    buffer = _Buffer()
    grid.write(buffer)
    return buffer.getvalue()


def write_textgrids(aligned: Iterable[Segment], folder: Path, register: Path) -> list[Path]:
    """Returns the files left alone. `register` holds a hash of what we last wrote to each."""
    ours: dict[str, str] = json.loads(register.read_text("utf-8")) if register.exists() else {}
    edited = []
    try:
        for segment in aligned:
            assert segment.alignment
            path = folder / f"{file_name(segment.id)}.TextGrid"
            content = format_textgrid(
                segment.text, segment.alignment.words, segment.alignment.duration
            )
            wanted = digest_bytes(content.encode())
            present = digest_bytes(path.read_bytes()) if path.exists() else None
            if present not in (None, wanted, ours.get(path.name)):
                edited.append(path)
                continue
            if present != wanted:
                write_text(path, content)
            ours[path.name] = wanted
    finally:
        write_text(register, json.dumps(ours))
    return edited
