"""LibriSpeech: one FLAC file for each utterance, and one transcript file for each chapter."""

from functools import partial
from pathlib import Path

from corpora.io.files import open_text
from corpora.language.transcripts import utterance
from corpora.layouts import Layout, Location
from corpora.records import AudioSpan, Corpus, Entries, ReadOptions
from corpora.speech.paths import AudioFiles, indexed_corpus

TRANSCRIPT_ENDING = ".trans.txt"


def open_librispeech(location: Location, options: ReadOptions) -> Corpus | None:
    chapters = [file for file in location.files if file.name.lower().endswith(TRANSCRIPT_ENDING)]
    if not chapters:
        return None
    read = partial(read_librispeech, chapters, options.language)
    return indexed_corpus("LibriSpeech", location, chapters, options, read)


def read_librispeech(transcripts: list[Path], language: str, files: AudioFiles) -> Entries:
    for transcript in transcripts:
        chapter = transcript.name[: -len(TRANSCRIPT_ENDING)]
        with open_text(transcript) as lines:
            for line in filter(str.strip, lines):
                name, *text = line.split(maxsplit=1)
                audio = AudioSpan(files.at(transcript.parent, f"{name}.flac"))
                yield utterance(
                    name, chapter, "".join(text), audio, chapter.split("-")[0], language=language
                )


LAYOUT = Layout("LibriSpeech", 60, open_librispeech)
