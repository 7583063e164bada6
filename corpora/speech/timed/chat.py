"""TalkBank's CHAT transcripts (.cha)."""

import re
from pathlib import Path

from rustling.chat import CHAT

from corpora.errors import UnusableError, first_line
from corpora.io.files import open_text
from corpora.io.tiers import Interval
from corpora.language.transcripts.segments import segments_of
from corpora.language.transcripts.turns import Turn
from corpora.records import AudioSpan, Drop, Entries
from corpora.speech.timed.cues import Cue, cut_recording

_TIMES = r"[\x15•](\d{1,10})_(\d{1,10})[\x15•]"
_TIMED_WORD = re.compile(rf"(\S+)\s+{_TIMES}")
_NOTHING_SAID = re.compile(r"(?<!\S)0\S*|\[\?\]")  # here [?] only doubts the word before
_INDENT = re.compile(r"^[ \t]+(?=\*\w+:)", re.MULTILINE)  # would continue the line before
_COMPOUND = re.compile(r"(?<=\w)\+(?=\w)")


def read_chat(path: Path, name: str, audio: str, language: str) -> Entries:
    """A segment for each utterance that has a time. A file with none is an untimed transcript."""
    with open_text(path) as stream:
        content = _INDENT.sub("", stream.read())
    try:
        chat = CHAT.from_strs([content], parallel=False, strict=False, mor_tier=None, gra_tier=None)
    except ValueError as error:
        raise UnusableError("CHAT file is damaged", f"{path.name}: {first_line(error)}") from error
    lines = [line for line in chat.utterances() if line.participant]
    cues, untimed = [], {}
    for number, line in enumerate(lines):
        written = line.annotated or ""
        turn = Turn(line.participant, _COMPOUND.sub("-", _NOTHING_SAID.sub("", written)))
        if times := re.findall(_TIMES, written):
            words = _timed_words((line.tiers or {}).get("%wor", ""))
            cues.append(Cue(int(times[0][0]) / 1000, int(times[-1][1]) / 1000, [turn], words))
        else:
            untimed[f"{name}-s{number:04d}"] = turn
    if cues:
        yield from cut_recording(name, audio, cues, language)
        yield from (Drop(id, "utterance has no time", turn.text) for id, turn in untimed.items())
    elif untimed:
        yield from segments_of(
            name, name, list(untimed.values()), AudioSpan(audio), language=language
        )
    else:
        raise UnusableError("no transcript", path.name)


def _timed_words(tier: str) -> list[Interval]:
    found = _TIMED_WORD.findall(tier)
    return [Interval(int(start) / 1000, int(end) / 1000, word) for word, start, end in found]
