"""lhotse manifests: cuts, or supervisions beside their recordings."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from corpora.errors import InputError, UnusableError
from corpora.io.files import is_visible, json_records, suffix_of
from corpora.io.tables import JSON_SUFFIXES, plain_fields
from corpora.language.transcripts import utterance
from corpora.layouts import Layout, Location
from corpora.records import AudioSpan, Corpus, Drop, Entries, ReadOptions, Segment
from corpora.speech.paths import AudioFiles, indexed_corpus, portable
from corpora.speech.pipelines import Source, source_of

Record = dict[str, Any]

# What a manifest's name holds, and the fields that its records have.
_CUTS = ("cuts",), ({"id", "supervisions"}, {"id", "tracks"}, {"id", "duration", "type"})
_SUPERVISIONS = ("supervision",), ({"recording_id", "start", "duration"},)
_RECORDINGS = ("recording", "audio"), ({"id", "sources"},)
_KEEPS_TIMES = {"Resample"}
_MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError)


def open_lhotse(location: Location, options: ReadOptions) -> Corpus | None:
    if supervisions := _manifests(location.top_files, *_SUPERVISIONS):
        beside = sorted(f for f in supervisions[0].parent.iterdir() if is_visible(f.name))
        recordings = _manifests(beside, *_RECORDINGS)
        read = partial(read_supervisions, supervisions, recordings, options.language)
        return indexed_corpus("lhotse", location, supervisions + recordings, options, read)
    if cuts := _manifests(location.top_files, *_CUTS):
        read = partial(read_cuts, cuts, options.language)
        return indexed_corpus("lhotse", location, cuts, options, read)
    return None


def _manifests(
    files: list[Path], words: tuple[str, ...], shapes: tuple[set[str], ...]
) -> list[Path]:
    """A name such as shortcuts.jsonl proves nothing, so the first record must bear it out."""
    named = [
        file
        for file in files
        if suffix_of(file) in JSON_SUFFIXES and any(word in file.name.lower() for word in words)
    ]
    return [file for file in named if any(shape <= _first_fields(file) for shape in shapes)]


def _first_fields(path: Path) -> set[str]:
    with closing(json_records(path)) as records:
        return next((set(line[1]) for line in records if not isinstance(line, Drop)), set())


def read_cuts(manifests: list[Path], language: str, files: AudioFiles) -> Entries:
    for manifest, place, cut in _records(manifests):
        if isinstance(cut, Drop):
            yield cut
        elif not (cut.get("supervisions") and isinstance(cut["supervisions"], list)):
            yield Drop(_name(cut.get("id", place)), "cut is mixed, or has no transcript")
        else:
            for row in cut["supervisions"]:
                recording, start = cut.get("recording"), cut.get("start")
                yield _entry(row, recording, start, manifest, place, files, language)


def read_supervisions(
    manifests: list[Path], recording_manifests: list[Path], language: str, files: AudioFiles
) -> Entries:
    if not recording_manifests:
        raise InputError(f"{manifests[0]} needs its lhotse recordings manifest in the same folder.")
    recordings = {}
    for _, _, record in _records(recording_manifests):
        if isinstance(record, Drop):
            yield record
        else:
            recordings[str(record.get("id"))] = record
    for manifest, place, row in _records(manifests):
        if isinstance(row, Drop):
            yield row
        else:
            recording = recordings.get(str(row.get("recording_id")))
            yield _entry(row, recording, 0.0, manifest, place, files, language)


def _entry(
    row: Record,
    recording: Record | None,
    offset: Any,
    manifest: Path,
    place: str,
    files: AudioFiles,
    language: str,
) -> Segment | Drop:
    try:
        id = _name(row["id"])
        if recording is None:
            return Drop(id, "recording is not in the manifest")
        source = _source(recording, row.get("channel", 0))
        start = float(offset) + float(row["start"])
        path, end = files.find(source.file, manifest), start + float(row["duration"])
        audio = AudioSpan(path, start, end, source.channel, origin=manifest.name)
        text, speaker = row.get("text"), row.get("speaker")
        entry = utterance(id, _name(recording["id"]), text, audio, speaker, language=language)
        others = {name: row.get(name) for name in ("language", "gender")} | (
            row.get("custom") or {}
        )
    except UnusableError as error:
        return Drop.because(id, error)
    except _MALFORMED as error:
        return Drop(place, "lhotse record lacks a field, or has a wrong one", str(error))
    return entry if isinstance(entry, Drop) else replace(entry, attributes=plain_fields(others))


def _source(recording: Record, wanted: int | list[int]) -> Source:
    """If all of a file's channels are wanted they are mixed; otherwise the first one is read."""
    if any(change["name"] not in _KEEPS_TIMES for change in recording.get("transforms") or ()):
        raise UnusableError("recording is a transformed copy, which differs from its file")
    channels = wanted if isinstance(wanted, list) else [wanted]
    stored = next((s for s in recording["sources"] if channels[0] in s["channels"]), None)
    if stored is None:
        raise UnusableError("recording lacks the segment's channel")
    if stored["type"] not in ("file", "command"):
        raise UnusableError("audio is not a local file")
    is_command = stored["type"] == "command"
    source = source_of(stored["source"]) if is_command else Source(stored["source"])
    is_all = len(channels) > 1 and set(stored["channels"]) <= set(channels)
    # A command that gives one channel has itself picked it, or mixed them.
    if is_all or (is_command and len(stored["channels"]) == 1):
        return source
    return source._replace(channel=stored["channels"].index(channels[0]))


def _name(id: object) -> str:
    return portable([str(id)])[0]


def _records(manifests: list[Path]) -> Iterator[tuple[Path, str, Record | Drop]]:
    for manifest in manifests:
        for line in json_records(manifest):
            if isinstance(line, Drop):
                yield manifest, line.id, line
            else:
                yield manifest, f"{manifest.name}:{line[0]}", line[1]


LAYOUT = Layout("lhotse manifests", 40, open_lhotse)
