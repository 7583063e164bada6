"""GigaSpeech as its download script leaves it: one JSON manifest and whole Opus recordings."""

from functools import partial
from pathlib import Path
from typing import Any

import ijson

from corpora.errors import InputError, first_line
from corpora.files import digest, stamp
from corpora.records import AudioSpan, Corpus, Drop, Entries, Segment
from corpora.transcripts import utterance

MANIFEST_NAME = "gigaspeech.json"
SUBSETS = ("XS", "S", "M", "L", "XL", "DEV", "TEST")


def open_gigaspeech(manifest: Path, subset: str | None = None) -> Corpus:
    name = subset.strip("{}").upper() if subset else None
    if name and name not in SUBSETS:
        raise InputError(f"GigaSpeech has no subset '{subset}'. Choose from {', '.join(SUBSETS)}.")
    fingerprint = digest(stamp([manifest]), name)
    return Corpus("GigaSpeech", True, fingerprint, partial(_entries, manifest, name))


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
