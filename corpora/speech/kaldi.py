"""A Kaldi data folder: `wav.scp` and `text`, with `segments` and `utt2spk` if present."""

from functools import partial
from pathlib import Path

from corpora.errors import InputError, UnusableError
from corpora.io.files import open_text
from corpora.language.transcripts import utterance
from corpora.layouts import Layout, Location
from corpora.records import AudioSpan, Corpus, Drop, Entries, ReadOptions
from corpora.speech.paths import AudioFiles, indexed_corpus, portable
from corpora.speech.pipelines import Source, source_of

_FILES = ("wav.scp", "text", "segments", "utt2spk")
_LETTERED_CHANNELS = {"A": "0", "B": "1"}
_ORIGIN = "wav.scp"


def open_kaldi(location: Location, options: ReadOptions) -> Corpus | None:
    if not (location.path / "wav.scp").exists():
        return None
    indexes = [file for file in location.top_files if file.name in _FILES]
    read = partial(read_kaldi, location.path, options.language)
    return indexed_corpus("Kaldi", location, indexes, options, read)


def read_kaldi(folder: Path, language: str, files: AudioFiles) -> Entries:
    sources = {
        recording: _source(line, folder, files)
        for recording, line in _mapping(folder / "wav.scp").items()
    }
    texts = _mapping(folder / "text")
    cuts = _mapping(folder / "segments") if (folder / "segments").exists() else None
    speakers = _mapping(folder / "utt2spk") if (folder / "utt2spk").exists() else {}
    names = list(dict.fromkeys([*texts, *(cuts or sources)]))
    recordings, used = dict(zip(sources, portable(sources), strict=True)), set()
    for name, id in zip(names, portable(names), strict=True):
        try:
            recording, start, end, channel = _cut(f"{name} 0 -1" if cuts is None else cuts[name])
        except (KeyError, ValueError):
            yield Drop(id, "utterance has no valid line in segments")
            continue
        used.add(recording)
        source = sources.get(recording, UnusableError("recording is not in wav.scp"))
        if isinstance(source, UnusableError):
            yield Drop.because(id, source)
            continue
        # A command that picks a channel leaves only that one for `segments` to name.
        channel = channel if source.channel is None else source.channel
        audio = AudioSpan(source.file, start, end, channel, origin=_ORIGIN)
        text, speaker = texts.get(name), speakers.get(name)
        yield utterance(id, recordings[recording], text, audio, speaker, language=language)
    for recording, id in recordings.items():
        if recording not in used:
            yield Drop(id, "recording has no line in segments")


def _source(line: str, folder: Path, files: AudioFiles) -> Source | UnusableError:
    try:
        source = source_of(line) if line.endswith("|") else Source(line)
    except UnusableError as error:
        return error
    return source._replace(file=files.find(source.file, folder / "wav.scp"))


def _cut(line: str) -> tuple[str, float, float | None, int | None]:
    recording, start, end, *rest = line.split()
    channel = int(_LETTERED_CHANNELS.get(rest[0], rest[0])) if rest else None
    return recording, float(start), None if float(end) == -1 else float(end), channel


def _mapping(path: Path) -> dict[str, str]:
    mapping: dict[str, str] = {}
    with open_text(path) as lines:
        for line in filter(str.strip, lines):
            key, *rest = line.strip().split(maxsplit=1)
            if key in mapping:
                raise InputError(f"{path} lists '{key}' twice. Remove one of the lines.")
            mapping[key] = "".join(rest)
    return mapping


LAYOUT = Layout("a Kaldi folder", 20, open_kaldi)
