"""From a transcript and its audio to segments."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from corpora.language.names import ENGLISH
from corpora.language.sentences import split_sentences
from corpora.language.transcripts.brackets import GAP
from corpora.language.transcripts.marks import close_gaps, remove_marks
from corpora.language.transcripts.turns import Turn, split_turns
from corpora.language.words import WORD, count_words
from corpora.language.wrapping import unwrap
from corpora.records import AudioSpan, Drop, Entries, Segment

LONGEST_CLIP = 60  # words; an untimed transcript with more is cut into sentences
LONGEST_ROW = 200  # a table lists utterances already, so only a whole recording is cut

_UNKNOWN_SPEAKERS = {"", "n/a"}
_RUNS_ON = re.compile(r"(?<!\n)\n(?=[a-z])")
_SENTENCE_END = re.compile(rf"(?<!\.\.)[.?!。！？؟।][\s\"'”’」){GAP}]*$")  # noqa: RUF001


def utterance(
    id: str,
    recording: str,
    transcript: str | None,
    audio: AudioSpan,
    speaker: object = None,
    *,
    language: str = ENGLISH,
) -> Segment | Drop:
    """The segment for one row of any speech corpus. Without a `speaker`, a label gives one."""
    if not transcript or transcript.isspace():
        return Drop(id, "no transcript")
    return _whole(id, recording, split_turns(transcript), audio, speaker, language)


def utterances(
    id: str,
    recording: str,
    transcript: str | None,
    audio: AudioSpan,
    speaker: object = None,
    *,
    language: str = ENGLISH,
) -> Entries:
    """As `utterance`, but a long transcript, or one of several speakers, is cut into sentences.

    These share the audio, and have their place in `audio.sentence`, until they are aligned.
    """
    if not transcript or transcript.isspace():
        yield Drop(id, "no transcript")
    else:
        yield from segments_of(
            id, recording, split_turns(transcript), audio, speaker, language=language
        )


def row_utterances(
    id: str,
    recording: str,
    transcript: str,
    audio: AudioSpan,
    speaker: object = None,
    *,
    language: str = ENGLISH,
) -> Entries:
    """The segment for a table's row, which keeps its id; or its sentences, if it is very long."""
    if count_words(transcript) > LONGEST_ROW:
        yield from utterances(id, recording, transcript, audio, speaker, language=language)
    else:
        yield utterance(id, recording, transcript, audio, speaker, language=language)


def segments_of(
    id: str,
    recording: str,
    turns: Sequence[Turn],
    audio: AudioSpan,
    speaker: object = None,
    keep_whole: bool = False,
    *,
    language: str = ENGLISH,
) -> Entries:
    """`utterances` for a transcript whose turns are known."""
    is_long = sum(count_words(turn.text) for turn in turns) > LONGEST_CLIP
    is_shared = len({turn.speaker for turn in turns} - {None}) > 1
    sentences = (
        list(_sentences(turns, language)) if (is_long or is_shared) and not keep_whole else []
    )
    if len(sentences) <= 1:
        yield _whole(id, recording, turns, audio, speaker, language)
        return
    parts = [
        _segment(
            f"{id}-s{number:04d}", recording, turn.text, audio, turn.speaker or speaker, language
        )
        for number, turn in enumerate(sentences)
    ]
    passage = tuple(part.text for part in parts)
    yield from note_broken_sentences(
        replace(part, audio=replace(audio, sentence=number, passage=passage))
        for number, part in enumerate(parts)
    )


def note_broken_sentences(entries: Iterable[Segment | Drop]) -> Entries:
    """Mark an interruption where a segment follows its speaker's unfinished sentence."""
    is_unfinished: dict[str | None, bool] = {}
    for entry in entries:
        if isinstance(entry, Segment):
            if is_unfinished.get(entry.speaker) and (first := WORD.search(entry.text)):
                places = sorted({first.start(), *entry.interruptions})
                entry = replace(entry, interruptions=tuple(places))
            is_unfinished[entry.speaker] = not _SENTENCE_END.search(entry.text[-20:])
        yield entry


def _sentences(turns: Sequence[Turn], language: str) -> Iterator[Turn]:
    for turn in turns:
        marks = ""  # between sentences, they go with the next
        text = remove_marks(unwrap(turn.text), language)
        if not text.islower() and _SENTENCE_END.search(text[-20:]):
            text = _RUNS_ON.sub(" ", text)  # a turn can be too short to show its width
        for sentence in split_sentences(text, language):
            if WORD.search(sentence):
                yield Turn(turn.speaker, marks + sentence)
            marks = GAP if GAP in sentence and not WORD.search(sentence) else ""


def _whole(
    id: str, recording: str, turns: Sequence[Turn], audio: AudioSpan, speaker: object, language: str
) -> Segment | Drop:
    marked = [(turn.speaker, remove_marks(turn.text, language)) for turn in turns]
    spoken = [(name, text.strip()) for name, text in marked if WORD.search(text)]
    if not spoken:
        return Drop(id, "not speech", " ".join(turn.text for turn in turns))
    *earlier, last = (text for _, text in spoken)
    ended = [text if _SENTENCE_END.search(text[-20:]) else f"{text}.{GAP}" for text in earlier]
    labels = {name for name, _ in spoken}
    label = labels.pop() if len(labels) == 1 else None
    return _segment(
        id, recording, " ".join([*ended, last]), audio, _known(speaker) or label, language
    )


def _segment(
    id: str, recording: str, marked: str, audio: AudioSpan, speaker: object, language: str
) -> Segment:
    text, interruptions = close_gaps(marked, language)
    return Segment(
        id, recording, text, audio, _known(speaker), language, interruptions=interruptions
    )


def _known(speaker: object) -> str | None:
    name = "" if speaker is None else str(speaker).strip()
    return None if name.lower() in _UNKNOWN_SPEAKERS else name
