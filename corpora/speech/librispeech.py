"""LibriSpeech: one FLAC file for each utterance, and one transcript file for each chapter."""

from functools import partial
from pathlib import Path

from corpora.io.files import open_text
from corpora.language.transcripts import utterance
from corpora.layouts import Layout, Location, speech_corpus
from corpora.records import AudioSpan, Corpus, Entries, ReadOptions

TRANSCRIPT_ENDING = ".trans.txt"


def open_librispeech(location: Location, options: ReadOptions) -> Corpus | None:
    chapters = [file for file in location.files if file.name.endswith(TRANSCRIPT_ENDING)]
    if not chapters:
        return None
    return speech_corpus("LibriSpeech", chapters, options, partial(read_librispeech, chapters))


def read_librispeech(transcripts: list[Path]) -> Entries:
    for transcript in transcripts:
        chapter = transcript.name.removesuffix(TRANSCRIPT_ENDING)
        with open_text(transcript) as lines:
            for line in filter(str.strip, lines):
                name, _, text = line.strip().partition(" ")
                audio = AudioSpan(str(transcript.parent / f"{name}.flac"))
                yield utterance(name, chapter, text, audio, speaker=chapter.split("-")[0])


LAYOUT = Layout("LibriSpeech", 60, open_librispeech)
