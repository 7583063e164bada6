"""Recognising Natural Stories' reading times where they are one word off, and correcting them.

As published until May 2025, and in processed_wordinfo.tsv since, each row holds the time of the
next word. The words in the file are right, so only the times themselves can show it.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from corpora.errors import InputError
from corpora.responses.dataset import Block, Dataset, Floats

# By each story's opening, zones that are slower than both neighbours in the shifted times of
# Futrell et al. (2021). They hold short words with no cause to be slow, so the pattern belongs to
# those readers alone, and it survives rounding, sorting and taking logarithms. Story 3's all follow
# zone 230, from where copies before November 2020 are not shifted.
# fmt: off
LANDMARKS = {
    "If you were":
        (22, 35, 49, 114, 141, 200, 282, 380, 392, 528, 541, 543, 618, 859, 1039, 1057),
    "A clear and":
        (167, 178, 182, 187, 283, 304, 326, 362, 377, 458, 467, 480, 520, 555, 802, 810),
    "It was cold":
        (257, 264, 333, 443, 459, 474, 481, 518, 546, 580, 601, 639, 787, 802, 857, 978),
    "Once upon a":
        (138, 151, 163, 271, 279, 423, 505, 630, 633, 648, 793, 833, 887, 961, 988, 1022),
    "At ten years":
        (7, 30, 34, 56, 158, 469, 536, 549, 567, 602, 645, 678, 796, 805, 843, 908),
    "This is a":
        (3, 37, 144, 149, 159, 161, 265, 384, 483, 555, 874, 899, 920, 931, 938, 1071),
    "The text message":
        (85, 100, 110, 126, 167, 200, 304, 317, 344, 419, 540, 575, 611, 757, 858, 967),
    "The Roswell UFO":
        (104, 297, 337, 363, 435, 444, 488, 524, 673, 781, 810, 860, 889, 894, 918, 967),
    "Tulip mania was":
        (43, 119, 149, 211, 237, 269, 324, 368, 419, 422, 464, 592, 662, 681, 761, 842),
    "Tourette's syndrome, a":
        (77, 91, 98, 104, 126, 135, 193, 229, 236, 244, 315, 342, 528, 546, 697, 699),
}
# fmt: on
_BY_CHANCE = 1e-4


def realigned(dataset: Dataset) -> Dataset:
    """The data set with any shifted Natural Stories times moved to their words, and a note."""
    if dataset.mixing is not None:
        return dataset
    measures, notes = dict(dataset.measures), list(dataset.notes)
    for measure, blocks in dataset.measures.items():
        if any(_is_shifted(dataset, block) for block in blocks):
            measures[measure] = [_moved_on(dataset, measure, block) for block in blocks]
            notes.append(
                f"{dataset.name}, {measure}: these are Natural Stories' times as first published,"
                " one word off. Each was moved to the next word, so a story's first word has none."
            )
    return replace(dataset, measures=measures, notes=notes)


def _is_shifted(dataset: Dataset, block: Block) -> bool:
    times = np.full(len(dataset.row_texts), np.nan)
    times[block.rows] = block.means.mean(axis=1)
    stories = list(_stories(dataset, times))
    peaks = [_peaks(story, zones) for _, story, zones in stories]
    if not stories or not any(map(_is_beyond_chance, [np.concatenate(peaks), *peaks])):
        return False
    for id, story, zones in stories:
        if _is_beyond_chance(_peaks(story, zones + 1)):
            raise InputError(
                f"In {dataset.name}, Natural Stories' times are one word off, but not throughout"
                f" story {id}, as in copies from before November 2020. Download the current"
                " processed_RTs.tsv."
            )
    return True


def _stories(dataset: Dataset, times: Floats) -> Iterator[tuple[str, Floats, NDArray[np.intp]]]:
    """The id, times and landmarks of each text that is one of the ten."""
    for index, stimulus in enumerate(dataset.stimuli):
        for opening, zones in LANDMARKS.items():
            if stimulus.text.startswith(opening):
                yield stimulus.id, times[dataset.row_texts == index], np.array(zones)


def _peaks(times: Floats, zones: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Whether each zone, counted from 1, is slower than both neighbours, where all are known."""
    around = times[zones[zones < len(times), None] + np.array([-2, -1, 0])]
    before, at, after = around[np.isfinite(around).all(axis=1)].T
    return np.asarray((at > before) & (at > after))


def _is_beyond_chance(peaks: NDArray[np.bool_]) -> bool:
    return bool(binom.sf(peaks.sum() - 1, len(peaks), 0.5) < _BY_CHANCE)


def _moved_on(dataset: Dataset, measure: str, block: Block) -> Block:
    is_last = np.diff(dataset.row_texts, append=-1)[block.rows] != 0
    lost = np.repeat(block.rows[is_last], block.weights[is_last].astype(int) * block.means.shape[1])
    dataset.ledger.drop_all(
        (f"{measure}, story {dataset.stimuli[text].id}" for text in dataset.row_texts[lost]),
        "time belongs after the story's last word",
    )
    dataset.ledger.kept -= len(lost)
    kept = ~is_last
    return Block(block.rows[kept] + 1, block.weights[kept], block.means[kept], block.scatter[kept])
