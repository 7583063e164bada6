"""lhotse manifests: cuts, or supervisions beside their recordings."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from corpora.errors import InputError
from corpora.io.files import json_lines, open_text, suffix_of
from corpora.language.transcripts import utterance
from corpora.layouts import Layout, Location, speech_corpus
from corpora.records import AudioSpan, Corpus, Drop, Entries, ReadOptions, Segment
from corpora.speech.kaldi import COMMAND_REASON
from corpora.speech.manifest import is_manifest
from corpora.speech.paths import find_audio

Record = dict[str, Any]


def open_lhotse(location: Location, options: ReadOptions) -> Corpus | None:
    if location.path.is_file() and is_manifest(location.path):
        return None
    if supervisions := manifests_named(location.top_files, "supervision"):
        beside = sorted(supervisions[0].parent.iterdir())
        recordings = manifests_named(beside, "recording", "audio.json")
        read = partial(read_supervisions, supervisions, recordings)
        return speech_corpus("lhotse", supervisions + recordings, options, read)
    if cuts := manifests_named(location.top_files, "cuts"):
        return speech_corpus("lhotse", cuts, options, partial(read_cuts, cuts))
    return None


def manifests_named(files: list[Path], *words: str) -> list[Path]:
    return [
        file
        for file in files
        if suffix_of(file) in {".json", ".jsonl"} and any(word in file.name for word in words)
    ]


def read_cuts(manifests: list[Path]) -> Entries:
    for manifest in manifests:
        for cut in _records(manifest):
            if isinstance(cut, Drop):
                yield cut
            elif not cut.get("supervisions"):
                yield Drop(cut["id"], "cut is mixed, or has no transcript")
            else:
                for row in cut["supervisions"]:
                    yield _segment(row, cut.get("recording"), cut["start"], manifest)


def read_supervisions(manifests: list[Path], recording_manifests: list[Path]) -> Entries:
    if not recording_manifests:
        raise InputError(f"{manifests[0]} needs its lhotse recordings manifest in the same folder.")
    recordings = {}
    for manifest in recording_manifests:
        for record in _records(manifest):
            if isinstance(record, Drop):
                yield record
            else:
                recordings[record["id"]] = record
    for manifest in manifests:
        for row in _records(manifest):
            if isinstance(row, Drop):
                yield row
            else:
                yield _segment(row, recordings.get(row["recording_id"]), 0.0, manifest)


def _segment(
    row: Record, recording: Record | None, offset: float, manifest: Path
) -> Segment | Drop:
    if recording is None:
        return Drop(row["id"], "recording is not in the manifest")
    if recording.get("transforms"):
        return Drop(
            row["id"], "recording is a transformed copy, whose times differ from its file's"
        )
    wanted = row.get("channel", 0)
    channels = wanted if isinstance(wanted, list) else [wanted]
    source = next((s for s in recording["sources"] if channels[0] in s["channels"]), None)
    if source is None or source["type"] != "file":
        is_command = source is not None and source["type"] == "command"
        return Drop(row["id"], COMMAND_REASON if is_command else "audio is not a local file")
    start = offset + row["start"]
    channel = source["channels"].index(channels[0]) if len(channels) == 1 else None
    audio = AudioSpan(
        find_audio(source["source"], manifest), start, start + row["duration"], channel
    )
    return utterance(row["id"], recording["id"], row.get("text"), audio, row.get("speaker"))


def _records(path: Path) -> Iterator[Record | Drop]:
    if suffix_of(path) == ".jsonl":
        yield from (line if isinstance(line, Drop) else line[1] for line in json_lines(path))
        return
    with open_text(path) as stream:
        try:
            yield from json.load(stream)
        except json.JSONDecodeError as error:
            raise InputError(f"{path} is not valid JSON: {error}.") from error


LAYOUT = Layout("lhotse manifests", 40, open_lhotse)
