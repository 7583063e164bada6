"""One pass over a corpus that keeps only the segments that a study can use."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from corpora.io.files import digest
from corpora.language.words import fold, occurrences, word_spans
from corpora.ledger import Ledger
from corpora.records import Drop, Segment
from corpora.segments import check_limit, read_segments, without_repeats

_OCCURRENCES_PER_TYPE = 4  # a few, since the first may lie in a recording of the other split


@dataclass
class Scan:
    """Segments with the target as a word or inside one, and the size of the whole corpus."""

    segments: list[Segment]
    words: int
    ledger: Ledger
    spare: set[str]  # ids of segments that are kept only to be aligned


def scan_corpus(
    entries: Iterable[Segment | Drop],
    is_speech: bool,
    target: str,
    seed: int,
    keep_all: bool = False,
) -> Scan:
    """Of the segments with the target inside a word, only a random few for each word are kept."""
    ledger = Ledger("read", "segments" if is_speech else "sentences")
    kept: list[Segment] = []
    hosts: dict[str, list[tuple[str, Segment]]] = defaultdict(list)
    words, spare = 0, set()

    def pass_over(segment: Segment) -> None:
        if keep_all:
            kept.append(segment)
            spare.add(segment.id)
        else:
            ledger.drop(Drop(segment.id, f"no '{target}' as a word"))

    for entry in read_segments(entries, ledger):
        words += entry.text.count(" ") + 1
        has_letters = target in entry.text.lower()
        if has_letters and any(occurrences(fold(entry.text), target)):
            kept.append(entry)
        elif has_letters and (host := host_word(entry.text, target)):
            rivals = hosts[fold(entry.text[slice(*host)])]
            rivals.append((digest(seed, entry.id, entry.text), entry))
            if len(rivals) > _OCCURRENCES_PER_TYPE:
                rivals.sort(key=lambda rival: rival[0])
                pass_over(rivals.pop()[1])
        else:
            pass_over(entry)
        check_limit(len(kept))
    kept += [segment for rivals in hosts.values() for _, segment in rivals]
    segments = without_repeats(kept, ledger)
    ledger.kept = len(segments)
    return Scan(segments, words, ledger, spare)


def host_word(text: str, target: str) -> tuple[int, int] | None:
    """The longest alphabetic word that has the target inside it; long words are the rare ones."""
    hosts = [
        (start, end)
        for start, end in word_spans(text)
        if (word := text[start:end].lower()) != target and target in word and word.isalpha()
    ]
    return max(hosts, key=lambda span: span[1] - span[0], default=None)
