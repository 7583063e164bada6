"""From a corpus's entries to the segments that units can be chosen in."""

import os
from collections.abc import Iterable, Iterator
from functools import cache

from corpora.errors import InputError
from corpora.language.sentences import split_sentences
from corpora.ledger import Ledger
from corpora.records import Drop, Segment

MAX_SEGMENTS = 5_000_000


def read_segments(entries: Iterable[Segment | Drop], ledger: Ledger) -> Iterator[Segment]:
    """Each utterance, and each sentence of a written document. Drops go to the ledger."""
    for entry in entries:
        if isinstance(entry, Drop):
            ledger.drop(entry)
        elif entry.audio:
            yield entry
        else:
            for number, sentence in enumerate(split_sentences(entry.text, entry.language)):
                id, known = f"{entry.id}/{number}", (entry.language, entry.attributes)
                yield Segment(id, entry.id, sentence, None, entry.speaker, *known)


def check_limit(kept: int) -> None:
    if kept > MAX_SEGMENTS:
        raise InputError(
            f"The corpus has more than {MAX_SEGMENTS:,} segments to keep, which is the limit. Read"
            " part of it with --subset or --max-documents."
        )


def without_repeats(segments: Iterable[Segment], ledger: Ledger) -> list[Segment]:
    """Each segment once, in order of id. Two different ones with the same id are refused."""
    by_id: dict[str, Segment] = {}
    for segment in segments:
        if segment.id not in by_id:
            by_id[segment.id] = segment
        elif by_id[segment.id] == segment:
            ledger.drop(Drop(segment.id, "listed twice"))
        else:
            raise InputError(f"Two different segments have the id '{segment.id}'. Rename one.")
    return sorted(by_id.values(), key=lambda segment: segment.id)


def without_missing_audio(segments: Iterable[Segment], ledger: Ledger) -> list[Segment]:
    """The segments whose audio is there. Call it before sampling, or the sample will have gaps."""
    exists = cache(os.path.isfile)
    present = []
    for segment in segments:
        if segment.audio is None or exists(segment.audio.path):
            present.append(segment)
        else:
            origin = segment.audio.origin and f", from {segment.audio.origin}"
            ledger.drop(Drop(segment.id, "audio file is missing", segment.audio.path + origin))
    return present
