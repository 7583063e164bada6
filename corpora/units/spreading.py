"""Choosing enough segments, spread over speakers, before any costly work is done on them."""

from collections import Counter
from collections.abc import Callable, Sequence

from corpora.io.files import digest
from corpora.records import Segment

NOT_NEEDED = "segment was not needed for the sample"

_OF_ONE_SPEAKER = 5  # segments at a time, so that a speaker can be learnt from some and tested
_FEWEST_SEGMENTS = 100
_FIRST_BATCH = 200


def enough_segments(
    segments: Sequence[Segment],
    count_units: Callable[[Sequence[Segment]], Sequence[int]],
    enough: int,
    seed: int,
) -> list[Segment]:
    """The first segments, in a seeded order, that hold `enough` units. The rest are not counted.

    Speakers, or recordings where those are unknown, take turns of five segments. No segment counts
    for more than a hundredth of the whole, or a few long ones would be all the sample.
    """
    ordered, most = _in_turns(segments, seed), max(enough // _FEWEST_SEGMENTS, 1)
    taken = held = 0
    while taken < len(ordered) and held < enough:
        for count in count_units(ordered[taken : 2 * taken + _FIRST_BATCH]):
            if held < enough:
                taken, held = taken + 1, held + min(count, most)
    return sorted(ordered[:taken], key=lambda segment: segment.id)


def _in_turns(segments: Sequence[Segment], seed: int) -> list[Segment]:
    seen: Counter[str] = Counter()
    places = {}
    for segment in sorted(segments, key=lambda segment: digest(seed, segment.id)):
        voice = segment.speaker or segment.recording
        places[segment.id] = seen[voice] // _OF_ONE_SPEAKER, digest(seed, voice), seen[voice]
        seen[voice] += 1
    return sorted(segments, key=lambda segment: places[segment.id])
