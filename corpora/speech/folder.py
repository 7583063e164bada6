"""Audio files beside their transcripts. A timed transcript cuts its recording into segments."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from corpora.errors import UnusableError
from corpora.io.audio import AUDIO_SUFFIXES
from corpora.io.files import open_text
from corpora.io.textgrids import Interval, choose_tier
from corpora.language.transcripts import utterance
from corpora.layouts import Layout, Location, speech_corpus
from corpora.records import AudioSpan, Corpus, Drop, Entries, ReadOptions

PLAIN_SUFFIXES = (".lab", ".txt")
TIMED_SUFFIXES = (".textgrid", ".srt", ".vtt")

_LONG_TRANSCRIPT_BYTES = 1_000  # about a minute of speech
_LONGEST_CUT = 25.0
_MARGIN = 0.25
_STAMP = r"(?:(\d+):)?(\d+):(\d+)[.,](\d{3})"
_CUE = re.compile(rf"{_STAMP}\s*-->\s*{_STAMP}.*((?:\n.*\S.*)*)")


def open_folder(location: Location, options: ReadOptions) -> Corpus | None:
    pairs = pair_with_transcripts(location.files)
    if not any(pairs.values()):
        return None
    read = partial(read_folder, location.path, pairs, options.tier)
    return speech_corpus("audio folder", location.files, options, read)


def pair_with_transcripts(files: list[Path]) -> dict[Path, Path | None]:
    """A plain transcript has the better text, but only a timed one can cut a long recording."""
    by_name = {(file.with_suffix(""), file.suffix.lower()): file for file in files}
    pairs = {}
    for audio in (file for file in files if file.suffix.lower() in AUDIO_SUFFIXES):
        stem = audio.with_suffix("")
        plain, timed = (
            next((by_name[stem, suffix] for suffix in suffixes if (stem, suffix) in by_name), None)
            for suffixes in (PLAIN_SUFFIXES, TIMED_SUFFIXES)
        )
        is_short = plain is not None and plain.stat().st_size < _LONG_TRANSCRIPT_BYTES
        pairs[audio] = plain if is_short else timed or plain
    return pairs


def read_folder(folder: Path, pairs: dict[Path, Path | None], tier: str | None = None) -> Entries:
    for audio, transcript in pairs.items():
        name = audio.relative_to(folder).with_suffix("").as_posix()
        if transcript is None:
            yield Drop(name, "no transcript")
        elif transcript.suffix.lower() in PLAIN_SUFFIXES:
            with open_text(transcript) as stream:
                yield utterance(name, name, stream.read(), AudioSpan(str(audio)))
        else:
            try:
                cuts = _timed_utterances(transcript, tier)
            except UnusableError as error:
                yield Drop.because(name, error)
                continue
            for cut in cuts:
                span = AudioSpan(str(audio), cut.start, cut.end)
                yield utterance(f"{name}-{round(cut.start * 1000):08d}", name, cut.text, span)


def _timed_utterances(path: Path, tier: str | None) -> list[Interval]:
    if path.suffix.lower() == ".textgrid":
        intervals = choose_tier(path, tier).intervals
    else:
        with open_text(path) as stream:
            intervals = [_cue(match) for match in _CUE.finditer(stream.read())]
    if not intervals:
        raise UnusableError("no transcript", str(path))
    is_word_tier = sum(" " in interval.text for interval in intervals) <= len(intervals) / 10
    return list(_join_words(intervals)) if is_word_tier else intervals


def _cue(match: re.Match[str]) -> Interval:
    start, end = (
        sum(int(match[first + i] or 0) * unit for i, unit in enumerate((3600, 60, 1, 0.001)))
        for first in (1, 5)
    )
    return Interval(start, end, re.sub(r"</?[a-z\d][^>]*>", "", match[9]))


def _join_words(words: list[Interval]) -> Iterator[Interval]:
    """Cut at the longest pause in the second half of each stretch that is too long."""
    first = 0
    while first < len(words):
        stop = first + 1
        while stop < len(words) and words[stop].end - words[first].start <= _LONGEST_CUT:
            stop += 1
        if stop < len(words):
            choices = range((first + stop) // 2 + 1, stop + 1)
            stop = max(choices, key=lambda index: words[index].start - words[index - 1].end)
        before = words[first].start - (words[first - 1].end if first else 0)
        after = words[stop].start - words[stop - 1].end if stop < len(words) else 0
        start = words[first].start - min(_MARGIN, max(before, 0) / 2)
        end = words[stop - 1].end + min(_MARGIN, max(after, 0) / 2)
        yield Interval(start, end, " ".join(word.text for word in words[first:stop]))
        first = stop


LAYOUT = Layout("audio beside .txt, .lab, .TextGrid, .srt or .vtt files", 70, open_folder)
