"""A Kaldi data folder: `wav.scp` and `text`, with `segments` and `utt2spk` if present."""

from functools import partial
from pathlib import Path

from corpora.errors import InputError
from corpora.io.files import open_text
from corpora.language.transcripts import utterance
from corpora.layouts import Layout, Location, speech_corpus
from corpora.records import AudioSpan, Corpus, Drop, Entries, ReadOptions
from corpora.speech.paths import find_audio

COMMAND_REASON = "audio comes from a command, which is never run; convert it to a file"


def open_kaldi(location: Location, options: ReadOptions) -> Corpus | None:
    if not (location.path / "wav.scp").exists():
        return None
    return speech_corpus("Kaldi", location.top_files, options, partial(read_kaldi, location.path))


def read_kaldi(folder: Path) -> Entries:
    sources, texts = _mapping(folder / "wav.scp"), _mapping(folder / "text")
    cuts = _mapping(folder / "segments") if (folder / "segments").exists() else None
    speakers = _mapping(folder / "utt2spk") if (folder / "utt2spk").exists() else {}
    for name in dict.fromkeys([*texts, *(cuts or sources)]):
        try:
            recording, start, end = (name, 0.0, None) if cuts is None else _cut(cuts.get(name, ""))
        except ValueError:
            yield Drop(name, "utterance has no valid line in segments")
            continue
        if recording not in sources:
            yield Drop(name, "recording is not in wav.scp")
        elif sources[recording].endswith("|"):
            yield Drop(name, COMMAND_REASON)
        else:
            audio = AudioSpan(find_audio(sources[recording], folder / "wav.scp"), start, end)
            yield utterance(name, recording, texts.get(name), audio, speakers.get(name))


def _cut(line: str) -> tuple[str, float, float | None]:
    recording, start, end = line.split()[:3]
    return recording, float(start), None if float(end) == -1 else float(end)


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
