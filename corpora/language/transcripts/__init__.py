"""Transcripts as people write them, turned into segments that hold only the spoken words."""

from corpora.language.transcripts.marks import clean_transcript
from corpora.language.transcripts.segments import row_utterances, utterance, utterances

__all__ = ["clean_transcript", "row_utterances", "utterance", "utterances"]
