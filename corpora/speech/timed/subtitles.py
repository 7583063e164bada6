"""SubRip, WebVTT and SubStation subtitles."""

import html
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

import pysubs2
from pysubs2.formats.subrip import SubripFormat

from corpora.errors import UnusableError, first_line
from corpora.io.files import open_text
from corpora.io.tiers import Interval
from corpora.language.transcripts.marks import STYLE_TAG
from corpora.language.transcripts.turns import speaker_names, split_turns
from corpora.language.words import count_words
from corpora.speech.timed.cues import Cue, join_words

_STAMP = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[.,](\d{1,3}))?"
_TIMING_LINE = re.compile(r"^\W*[\d:.,]+\s*-+>.*", re.MULTILINE)
# pysubs2 would add WebVTT's comments and the name of a cue to the text of the cue before.
_NOT_A_CUE = re.compile(r"\n[ \t]*\n(?:(?:NOTE|STYLE|REGION)\b.*(?:\n.+)*|.+(?=\n.*-->))")
_STYLING = re.compile(rf"(?!<v[ .]){STYLE_TAG}|<{_STAMP}>|\{{\\[^{{}}]*\}}|<rt>[^<]*</rt>")
_TOUCHING = 0.1  # seconds between cues that follow on


class _AnyCues(SubripFormat):
    """Times cues only by stamps at an arrow, as automatic captions have others among the words."""

    TIMESTAMP = re.compile(rf"(?:^\s*(?=[\d:.,]+\s*-->)|(?<=-->)\s*){_STAMP}(?![\d:])")

    @staticmethod
    def timestamp_to_ms(groups: Sequence[str]) -> int:
        return SubripFormat.timestamp_to_ms([group or "0" for group in groups])


def subtitle_cues(path: Path) -> list[Cue]:
    """The file's cues. A speaker's label holds until the next label, dash or `>>`."""
    captions = _once_each(_captions(path))
    names = speaker_names(caption.text for caption in captions)
    cues, speaker = [], None
    for caption in captions:
        turns = split_turns(caption.text, names, speaker)
        speaker = turns[-1].speaker if turns else speaker
        cues.append(Cue(caption.start, caption.end, turns))
    longer = sum(count_words(turn.text) > 1 for cue in cues for turn in cue.turns)
    return list(_joined(cues)) if longer <= len(cues) / 10 else cues


def _captions(path: Path) -> list[Interval]:
    with open_text(path) as stream:
        content = stream.read()
    subtitles = pysubs2.SSAFile()
    if path.suffix.lower() in (".ass", ".ssa"):
        try:
            subtitles = pysubs2.SSAFile.from_string(content, path.suffix.lower()[1:])
        except (pysubs2.Pysubs2Error, ValueError, IndexError) as error:
            raise UnusableError(
                "subtitles are damaged", f"{path.name}: {first_line(error)}"
            ) from error
    else:
        for line in _TIMING_LINE.findall(content):
            if len(_AnyCues.TIMESTAMP.findall(line)) != 2:
                raise UnusableError(
                    "subtitles are damaged", f"{path.name}: '{line[:60]}' is no time"
                )
        if path.suffix.lower() == ".vtt":
            content = _NOT_A_CUE.sub("\n", content)
        _AnyCues.from_file(subtitles, io.StringIO(content + "\n\n0"), "srt", keep_html_tags=True)
    events = (event for event in subtitles if not event.is_comment and not event.is_drawing)
    return [
        Interval(e.start / 1000, e.end / 1000, (f"<v {e.name}>" if e.name else "") + e.text)
        for e in sorted(events, key=lambda event: event.start)
    ]


def _lines(caption: Interval) -> list[list[str]]:
    text = html.unescape(_STYLING.sub("", caption.text)).replace(r"\h", " ")
    return [words for line in re.split(r"\\[Nn]", text) if (words := line.split())]


def _once_each(captions: Sequence[Interval]) -> list[Interval]:
    """The captions as plain text. Rolling ones, which repeat the lines before, lose the repeats."""
    repeats = [0, *(_repeated_words(*pair) for pair in pairwise(captions))]
    # A speaker may well say the same twice, but then the two cues are written alike.
    signs = [
        b
        for (a, b), n in zip(pairwise(captions), repeats[1:], strict=True)
        if n and a.text != b.text
    ]
    is_certain = len(signs) > 1 or any(len(_lines(caption)) > 1 for caption in signs)
    is_rolling = is_certain and len(signs) >= (len(captions) - 1) / 3
    kept: list[Interval] = []
    for caption, repeated in zip(captions, repeats, strict=False):
        skip, lines = repeated if is_rolling else 0, []
        for words in _lines(caption):
            lines += [" ".join(words[skip:])] if words[skip:] else []
            skip = max(0, skip - len(words))
        if lines:
            kept.append(replace(caption, text="\n".join(lines)))
        elif repeated and kept:
            kept[-1] = replace(kept[-1], end=max(kept[-1].end, caption.end))
    return kept


def _repeated_words(earlier: Interval, later: Interval) -> int:
    """How many words at the start of a caption are the last lines of the one before."""
    if later.start - earlier.end > _TOUCHING:
        return 0
    shown, words = _lines(earlier)[-5:], [word for line in _lines(later) for word in line]
    tails = ([word for line in shown[first:] for word in line] for first in range(len(shown)))
    return next((len(tail) for tail in tails if words[: len(tail)] == tail), 0)


def _joined(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Cues of one word as utterances. They time a word's display, so the word is still aligned."""
    said = ((turn, cue) for cue in cues for turn in cue.turns)
    for speaker, turn in groupby(said, key=lambda pair: pair[0].speaker):
        words = [Interval(cue.start, cue.end, part.text) for part, cue in turn]
        yield from (replace(cue, words=()) for cue in join_words(words, speaker))
