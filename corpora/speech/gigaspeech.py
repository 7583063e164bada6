"""GigaSpeech as its download script leaves it: one JSON manifest and whole Opus recordings."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import ijson

from corpora.errors import InputError, first_line
from corpora.io.files import digest, open_text, stamp
from corpora.language.transcripts import utterance
from corpora.layouts import Layout, Location
from corpora.records import AudioSpan, Corpus, Drop, Entries, ReadOptions, Segment

MANIFEST_NAME = "gigaspeech.json"
SUBSETS = ("XS", "S", "M", "L", "XL", "DEV", "TEST")


def open_gigaspeech(location: Location, options: ReadOptions) -> Corpus | None:
    if (manifest := _find_manifest(location)) is None:
        return None
    subset = options.subset
    name = subset.strip("{}").upper() if subset else None
    if name and name not in SUBSETS:
        raise InputError(f"GigaSpeech has no subset '{subset}'. Choose from {', '.join(SUBSETS)}.")
    fingerprint = digest(stamp([manifest]), name)
    return Corpus(
        "GigaSpeech", True, fingerprint, partial(_entries, manifest, name), parts=("subset",)
    )


def _find_manifest(location: Location) -> Path | None:
    path = location.path
    if path.is_dir():
        return next((f for f in location.top_files if f.name.lower() == MANIFEST_NAME), None)
    if path.suffix.lower() != ".json":
        return None
    with open_text(path) as stream:
        return path if re.search(r'"audios"\s*:\s*\[', stream.read(4096)) else None


def _entries(manifest: Path, subset: str | None) -> Entries:
    try:
        with manifest.open("rb") as stream:
            for recording in ijson.items(stream, "audios.item", use_float=True):
                path = str(manifest.parent / recording["path"])
                for row in recording.get("segments", ()):
                    yield _segment(row, recording["aid"], path, subset)
    except (ijson.JSONError, KeyError) as error:
        raise InputError(
            f"{manifest} is not a whole GigaSpeech manifest ({first_line(error)}). "
            "Download it again."
        ) from error


def _segment(row: dict[str, Any], recording: str, path: str, subset: str | None) -> Segment | Drop:
    if subset and f"{{{subset}}}" not in row.get("subsets", ()):
        return Drop(row["sid"], f"not in subset {subset}")
    try:
        audio = AudioSpan(path, float(row["begin_time"]), float(row["end_time"]))
    except (KeyError, TypeError, ValueError):
        return Drop(row["sid"], "segment's times are missing or not numbers")
    return utterance(row["sid"], recording, row.get("text_tn"), audio, row.get("speaker"))


LAYOUT = Layout("GigaSpeech", 10, open_gigaspeech)
