"""What every timed transcript is read into, and the segments that come of it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from corpora.alignment import LONG_PAUSE
from corpora.errors import UnusableError
from corpora.io.tiers import Interval
from corpora.language.transcripts.marks import remove_marks
from corpora.language.transcripts.matching import match_to_transcript
from corpora.language.transcripts.segments import note_broken_sentences, segments_of
from corpora.language.transcripts.turns import Turn
from corpora.language.words import WORD
from corpora.records import AudioSpan, Drop, Entries, Segment

_LONGEST_CUT = 25.0  # seconds
_MARGIN = 0.25


@dataclass(frozen=True)
class Cue:
    """A stretch of a recording and what is said in it. `words` count from the recording's start."""

    start: float
    end: float
    turns: Sequence[Turn]
    words: Sequence[Interval] = ()
    channel: int | None = None


def cut_recording(name: str, audio: str, cues: Iterable[Cue], language: str) -> Entries:
    """A segment for each cue, with the millisecond at which it starts in its id."""
    in_order = sorted(cues, key=lambda cue: cue.start)
    return note_broken_sentences(_entries(name, audio, in_order, language))


def _entries(name: str, audio: str, cues: Iterable[Cue], language: str) -> Entries:
    seen: Counter[str] = Counter()
    for cue in cues:
        id = f"{name}-{round(cue.start * 1000):08d}"
        seen[id] += 1
        id += f"-{seen[id]}" if seen[id] > 1 else ""  # two speakers may start together
        span = AudioSpan(audio, cue.start, cue.end, cue.channel)
        for entry in segments_of(
            id, name, cue.turns, span, keep_whole=bool(cue.words), language=language
        ):
            yield _with_times(entry, cue) if cue.words and isinstance(entry, Segment) else entry


def _with_times(segment: Segment, cue: Cue) -> Segment | Drop:
    words = [word.counted_from(cue.start) for word in cue.words]
    try:
        alignment = match_to_transcript(
            segment.text, words, round(cue.end - cue.start, 6), segment.language
        )
    except UnusableError as error:
        return Drop.because(segment.id, error)
    return replace(segment, alignment=alignment)


def join_words(
    intervals: Sequence[Interval], speaker: str | None, others: Sequence[Interval] = ()
) -> Iterator[Cue]:
    """One speaker's words as cues, cut at long pauses and where one of `others` intervenes."""
    places = [n for n, interval in enumerate(intervals) if WORD.search(remove_marks(interval.text))]
    words = [intervals[place] for place in places]
    for first, stop in _stretches(words, sorted(other.middle for other in others)):
        before = words[first].start - (words[first - 1].end if first else 0)
        after = words[stop].start - words[stop - 1].end if stop < len(words) else 0
        start = round(words[first].start - min(_MARGIN, max(before, 0) / 2), 3)
        end = round(words[stop - 1].end + min(_MARGIN, max(after, 0) / 2), 6)
        with_marks = intervals[places[first - 1] + 1 if first else 0 : places[stop - 1] + 1]
        text = " ".join(interval.text for interval in with_marks)
        yield Cue(start, end, [Turn(speaker, text)], words[first:stop])


def _stretches(words: Sequence[Interval], others: Sequence[float]) -> Iterator[tuple[int, int]]:
    """A stretch that would be too long is cut at the longest pause in its second half."""

    def pause_before(index: int) -> float:
        return round(words[index].start - words[index - 1].end, 6)

    def starts_a_turn(index: int) -> bool:
        between = bisect_left(others, words[index].start) - bisect_left(
            others, words[index - 1].end
        )
        return pause_before(index) >= LONG_PAUSE or between > 0

    first = 0
    while first < len(words):
        stop = first + 1
        while stop < len(words) and not starts_a_turn(stop):
            if words[stop].end - words[first].start > _LONGEST_CUT:
                stop = max(range((first + stop) // 2 + 1, stop + 1), key=pause_before)
                break
            stop += 1
        yield first, stop
        first = stop
