"""Word times that the user brings, as TextGrids or a CTM file."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

from corpora.alignment import WORDS, Alignment, Timed
from corpora.errors import InputError, UnusableError
from corpora.io.files import file_name, files_under, open_text, suffix_of
from corpora.io.textgrids import Interval, choose_tier, spoken
from corpora.language.spelling import spoken_form
from corpora.language.words import fold, word_spans
from corpora.records import Segment

MIN_MATCHED_SHARE = 0.7
_OVERHANG = 0.05  # times are rounded


class ImportedTimes:
    """Times filed under a segment's id count from its start, and a recording's from the file's."""

    def __init__(self, path: Path, tier: str | None = None) -> None:
        self._tier = tier
        self._grids: dict[str, list[Path]] = defaultdict(list)
        self._lines: dict[str, dict[str, list[Interval]]] = defaultdict(dict)  # by channel
        self._last: tuple[Path, list[Interval]] | None = None
        for file in files_under(path) if path.is_dir() else [path]:
            if file.suffix.lower() == ".textgrid":
                relative = (
                    file.relative_to(path).with_suffix("").as_posix()
                    if path.is_dir()
                    else file.stem
                )
                for name in {file.stem, relative}:
                    self._grids[name].append(file)
            elif suffix_of(file) == ".ctm":
                self._read_ctm(file)
        if not self._grids and not self._lines:
            raise InputError(
                f"{path} has no TextGrid or CTM file. --aligner takes those, ctc or whisperx."
            )

    def intervals(self, segment: Segment, is_stem_shared: bool = False) -> list[Interval]:
        """`is_stem_shared` says that an audio file in another folder has the same name."""
        assert segment.audio
        audio, file = segment.audio, Path(segment.audio.path)
        for name in (segment.id, file_name(segment.id)):
            if (found := self._find(name, audio.channel)) is not None:
                return found
        names = [f"{file.parent.name}/{file.stem}", *([] if is_stem_shared else [file.stem])]
        if audio.start > 0 or audio.end is not None:
            names.append(segment.recording)
        end = float("inf") if audio.end is None else audio.end
        for name in names:
            if (found := self._find(name, audio.channel)) is not None:
                return [
                    Interval(round(w.start - audio.start, 6), round(w.end - audio.start, 6), w.text)
                    for w in found
                    if audio.start <= (w.start + w.end) / 2 < end
                ]
        raise UnusableError("no imported times for the segment")

    def _find(self, name: str, channel: int | None) -> list[Interval] | None:
        if name in self._lines:
            channels = [words for _, words in sorted(self._lines[name].items())]
            own = channels[channel : channel + 1] if channel is not None else []
            return spoken([word for words in own or channels for word in words])
        if name not in self._grids:
            return None
        file, *others = self._grids[name]
        if others:
            raise UnusableError("several TextGrids have the segment's name", f"{file}, {others[0]}")
        if self._last is None or self._last[0] != file:  # segments of one recording come together
            self._last = file, choose_tier(file, self._tier).intervals
        return self._last[1]

    def _read_ctm(self, file: Path) -> None:
        with open_text(file) as lines:
            for number, line in enumerate(lines, 1):
                if line.isspace() or line.startswith((";;", "#")):
                    continue
                try:
                    name, channel, start, duration, word = line.split()[:5]
                    interval = Interval(
                        float(start), round(float(start) + float(duration), 6), word
                    )
                except ValueError as error:
                    raise InputError(
                        f"{file}, line {number}, is not 'id channel start duration word', with"
                        " decimal points."
                    ) from error
                self._lines[name].setdefault(channel, []).append(interval)


def match_to_transcript(text: str, intervals: Sequence[Interval], duration: float) -> Alignment:
    """A word with no interval of its own gets no time; none is guessed."""
    spans = word_spans(text)
    words = [_letters(text[start:end]) for start, end in spans]
    intervals = [interval for interval in intervals if _letters(interval.text)]
    labels = [_letters(interval.text) for interval in intervals]
    pairs = []
    for tag, first, stop, label, label_stop in SequenceMatcher(
        None, words, labels, False
    ).get_opcodes():
        if tag not in ("equal", "replace"):
            continue
        for index in range(first, stop):
            # Aligners split words such as "she's" and "up-to-date" over several intervals.
            ends = range(label + 1, label_stop + 1)
            after = next((n for n in ends if "".join(labels[label:n]) == words[index]), None)
            if after is None:
                break
            pairs.append((spans[index], intervals[label].start, intervals[after - 1].end))
            label = after
    if len(pairs) < MIN_MATCHED_SHARE * len(words):
        raise UnusableError(
            "imported words are not the transcript's", f"{len(pairs)} of {len(words)} match"
        )
    if any(start < -_OVERHANG or end > duration + _OVERHANG for _, start, end in pairs):
        raise UnusableError("imported times lie outside the segment")
    timed, previous_end = [], 0.0
    for span, start, end in pairs:
        if start < previous_end - _OVERHANG:
            raise UnusableError("imported words overlap")
        start, end = max(start, previous_end), min(end, duration)
        if start < end:
            timed.append(Timed(*span, start, end))
            previous_end = end
    return Alignment(duration, {WORDS: timed})


def _letters(label: str) -> str:
    """What two spellings of a word share: no case, punctuation or digits."""
    spoken_words = (spoken_form(label[a:b]) or [fold(label[a:b])] for a, b in word_spans(label))
    return "".join(part for parts in spoken_words for part in parts).replace("'", "")
