"""GigaSpeech as its download script leaves it: one JSON manifest and whole Opus recordings."""

import re
from codecs import BOM_UTF8
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import ijson

from corpora.errors import InputError, first_line
from corpora.io.files import head_of
from corpora.language.transcripts import utterance
from corpora.layouts import Layout, Location
from corpora.records import AudioSpan, Corpus, Drop, Entries, ReadOptions, Segment
from corpora.speech.paths import AudioFiles, indexed_corpus

MANIFEST_NAME = "gigaspeech.json"
SUBSETS = ("XS", "S", "M", "L", "XL", "DEV", "TEST")

_DEEPEST = 5_000
_BLOCK_BYTES = 16_384


def open_gigaspeech(location: Location, options: ReadOptions) -> Corpus | None:
    if (manifest := _find_manifest(location)) is None:
        return None
    subset = options.subset
    name = subset.strip("{}").upper() if subset else None
    if name and name not in SUBSETS:
        raise InputError(f"GigaSpeech has no subset '{subset}'. Choose from {', '.join(SUBSETS)}.")
    read = partial(_entries, manifest, name, options.language)
    return indexed_corpus("GigaSpeech", location, [manifest], options, read, ("subset",))


def _find_manifest(location: Location) -> Path | None:
    path = location.path
    if path.is_dir():
        return next((f for f in location.top_files if f.name.lower() == MANIFEST_NAME), None)
    if path.suffix.lower() != ".json":
        return None
    return path if re.search(r'"audios"\s*:\s*\[', head_of(path)) else None


class _Shallow:
    """Passes JSON on to ijson, whose memory grows with the square of the depth."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._depth = stream, 0

    def read(self, size: int) -> bytes:
        block = self._stream.read(min(size, _BLOCK_BYTES))
        self._depth += sum(map(block.count, b"[{")) - sum(map(block.count, b"]}"))
        if self._depth > _DEEPEST:
            raise ijson.JSONError(f"nested more deeply than the limit of {_DEEPEST:,} levels")
        return block


def _entries(manifest: Path, subset: str | None, language: str, files: AudioFiles) -> Entries:
    try:
        with manifest.open("rb") as stream:
            if stream.read(len(BOM_UTF8)) != BOM_UTF8:
                stream.seek(0)
            for recording in ijson.items(_Shallow(stream), "audios.item", use_float=True):
                path = files.at(manifest.parent, recording["path"])
                for row in recording.get("segments", ()):
                    yield _segment(row, str(recording["aid"]), path, subset, language)
    except (ijson.JSONError, KeyError, TypeError, AttributeError, UnicodeError) as error:
        raise InputError(
            f"{manifest} is not a whole GigaSpeech manifest ({first_line(error)}). "
            "Download it again."
        ) from error


def _segment(
    row: dict[str, Any], recording: str, path: str, subset: str | None, language: str
) -> Segment | Drop:
    id = str(row["sid"])
    if subset and f"{{{subset}}}" not in row.get("subsets", ()):
        return Drop(id, f"not in subset {subset}")
    try:
        audio = AudioSpan(path, float(row["begin_time"]), float(row["end_time"]))
    except (KeyError, TypeError, ValueError):
        return Drop(id, "segment's times are missing or not numbers")
    return utterance(
        id, recording, row.get("text_tn"), audio, row.get("speaker"), language=language
    )


LAYOUT = Layout("GigaSpeech", 10, open_gigaspeech)
