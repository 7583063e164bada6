"""LibriSpeech: one FLAC file for each utterance, and one transcript file for each chapter."""

from pathlib import Path

from corpora.files import open_text
from corpora.records import AudioSpan, Entries
from corpora.transcripts import utterance

TRANSCRIPT_ENDING = ".trans.txt"


def read_librispeech(transcripts: list[Path]) -> Entries:
    for transcript in transcripts:
        chapter = transcript.name.removesuffix(TRANSCRIPT_ENDING)
        with open_text(transcript) as lines:
            for line in filter(str.strip, lines):
                name, _, text = line.strip().partition(" ")
                audio = AudioSpan(str(transcript.parent / f"{name}.flac"))
                yield utterance(name, chapter, text, audio, speaker=chapter.split("-")[0])
