"""Transcripts as corpora store them, turned into ordinary sentences."""

import re
import unicodedata

from corpora.language.words import WORD
from corpora.records import AudioSpan, Drop, Segment

_MARKS = {"COMMA": ",", "PERIOD": ".", "QUESTIONMARK": "?", "EXCLAMATIONPOINT": "!"}
_MARK_TAG = re.compile(rf"\s*<({'|'.join(_MARKS)})>", re.IGNORECASE)
_EVENTS = "sil|music|noise|other|unk|spoken_noise|laughter|laugh|cough|breath|vocalized-noise"
_EVENT_TAGS = re.compile(rf"(?:\s*[<\[{{](?:{_EVENTS})[>\]}}])+", re.IGNORECASE)
_NEEDS_CAPITAL = re.compile(r"(?:^\W*|[.?!]\s+\W*)[^\W\d_]|\bi\b")
_UNKNOWN_SPEAKERS = {"", "n/a"}


def clean_transcript(raw: str) -> str:
    """Replace tags with punctuation, and give a transcript in one case its sentence case."""
    text = " ".join(unicodedata.normalize("NFC", raw).split())
    text = _MARK_TAG.sub(lambda tag: _MARKS[tag[1].upper()], text)
    text = _EVENT_TAGS.sub(_in_place_of_event, text).strip()
    if text.isupper() or text.islower():
        return _NEEDS_CAPITAL.sub(lambda start: start[0].upper(), text.lower())
    return text


def _in_place_of_event(event: re.Match[str]) -> str:
    """An event between two words interrupts them, as a comma does."""
    before, after = event.string[: event.start()], event.string[event.end() :].lstrip()
    return "," if before[-1:].isalnum() and after[:1].isalnum() else ""


def utterance(
    id: str, recording: str, transcript: str | None, audio: AudioSpan, speaker: object = None
) -> Segment | Drop:
    """The segment for one row of any speech corpus."""
    if not transcript or transcript.isspace():
        return Drop(id, "no transcript")
    text = clean_transcript(transcript)
    if not WORD.search(text):
        return Drop(id, "not speech", transcript.strip())
    name = "" if speaker is None else str(speaker).strip()
    return Segment(id, recording, text, audio, None if name.lower() in _UNKNOWN_SPEAKERS else name)
