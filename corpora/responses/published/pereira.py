"""Pereira et al. (2018): one fMRI image for each sentence of short passages."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from corpora.errors import InputError, first_line
from corpora.ledger import Ledger
from corpora.responses.dataset import (
    Dataset,
    Floats,
    sentence_baseline,
    split_into_blocks,
    stimuli_of,
    texts_of_units,
)

DATA_FILE = re.compile(r"data_(\d+)sentences\.mat")


def read_pereira(paths: list[Path]) -> Dataset:
    """Each experiment is a measure, over the language voxels of all its subjects."""
    texts: dict[str, list[str]] = {}
    images: dict[str, list[Floats]] = defaultdict(list)
    for path in sorted(paths, key=lambda path: (path.name, path)):
        experiment = path.stem.removeprefix("data_")
        passages, voxels = _read_subject(path, experiment)
        for id, sentences in passages.items():
            if texts.setdefault(id, sentences) != sentences:
                raise InputError(
                    f"{path} has other sentences in passage {id} than an earlier subject:"
                    f" {sentences[0]}"
                )
        if images[experiment] and len(voxels) != len(images[experiment][0]):
            raise InputError(f"{path} has another number of sentences than an earlier subject.")
        images[experiment].append(voxels)

    ledger, measures, first = Ledger("read: pereira", "responses"), {}, 0
    for experiment, subjects in images.items():
        values = np.hstack(subjects)
        seen = np.isfinite(values)
        ledger.kept += int(seen.sum())
        gaps = (
            f"{experiment}, sentence {row + 1}, voxel {voxel + 1}"
            for row, voxel in np.argwhere(~seen)
        )
        ledger.drop_all(gaps, "response is missing")
        rows = np.arange(first, first + len(values))
        measures[experiment] = list(split_into_blocks(seen, values, np.zeros_like(values), rows))
        first += len(values)
    return Dataset(
        "pereira",
        stimuli_of(texts),
        sentence_baseline(texts),
        texts_of_units(texts),
        measures,
        ledger,
    )


def _read_subject(path: Path, experiment: str) -> tuple[dict[str, list[str]], Floats]:
    """The passages, and (sentence, voxel) in the same order."""
    try:
        data = loadmat(path, squeeze_me=True, struct_as_record=False)
        order = np.argsort(data["labelsPassageForEachSentence"], kind="stable")
        passages = defaultdict(list)
        for row in order:
            passage = int(data["labelsPassageForEachSentence"][row])
            passages[f"{experiment}-{passage}"].append(
                " ".join(str(data["keySentences"][row]).split())
            )
        return (
            passages,
            data["examples_passagesentences"][np.ix_(order, _language_voxels(data["meta"]))],
        )
    except (
        KeyError,
        AttributeError,
        ValueError,
        IndexError,
        NotImplementedError,
        MatReadError,
    ) as error:
        raise InputError(
            f"{path} is not in the layout of Pereira's data ({first_line(error)})."
        ) from error


def _language_voxels(meta: Any) -> NDArray[np.intp]:
    columns = [
        np.hstack(list(np.atleast_1d(regions)))
        for name, regions in zip(meta.atlases, meta.roiColumns, strict=True)
        if name in ("languageLH", "languageRH")
    ]
    if not columns:
        raise ValueError("meta has no atlas languageLH or languageRH")
    return np.unique(np.hstack(columns)).astype(np.intp) - 1  # MATLAB counts from 1
