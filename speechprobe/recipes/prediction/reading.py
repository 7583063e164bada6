"""A model's vectors for each unit of a data set."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from corpora.errors import InputError
from corpora.ledger import Ledger
from corpora.records import Segment
from corpora.responses.dataset import Dataset, Floats
from corpora.units.table import Unit
from speechprobe.engine.activations import Activations
from speechprobe.engine.extracting import extract
from speechprobe.engine.fidelity import window_caution
from speechprobe.engine.running.workers import Workers
from speechprobe.engine.store import Store
from speechprobe.models.catalogue import LOG_MEL, ModelSpec
from speechprobe.models.protocol import View


@dataclass(frozen=True)
class DatasetReading:
    """Each array has a row for each of `items`, of NaN where the model has no vector for it."""

    items: pd.Series
    components: list[Activations]
    acoustic: Floats | None
    ledgers: list[Ledger]

    @property
    def count(self) -> int:
        return sum(read.layers for read in self.components)

    def layers(self) -> Iterator[tuple[Activations, int, Floats]]:
        """Each layer that was read, with its number in the whole model."""
        for read in self.components:
            first = read.size.layers - 1 if read.layers == 1 else 0
            for index in range(read.layers):
                yield read, first + index, _by_item(read, index, self.items)


def read_dataset(
    model: ModelSpec, dataset: Dataset, store: Store, workers: Workers
) -> DatasetReading:
    units = _written_units(dataset) if dataset.units is None else dataset.units
    views = [View(name) for name in model.family.components]
    found = [*extract(model, views, units, store, workers, dataset.is_spoken).values()]
    ledgers = []
    for read in found:
        names = [model.label, *([read.component] if model.family.hears else []), dataset.name]
        ledgers.append(Ledger.of(f"extract: {', '.join(names)}", "words", len(read), read.dropped))
        if not read:
            raise InputError(f"{model.label} can read none of the words ({ledgers[-1].summary()}).")
    acoustic = None
    if dataset.is_spoken:
        [spectra] = extract(LOG_MEL, [View("acoustic")], units, store, workers).values()
        acoustic = _by_item(spectra, 0, units["item"])
    return DatasetReading(units["item"], found, acoustic, ledgers)


def window_notes(reading: DatasetReading, model: str) -> Iterator[str]:
    """How near the fast window's vectors are to the padded ones, if it was used."""
    for read in reading.components:
        if (table := read.window_agreement()) is not None:
            name = f"the {read.component} of {model}"
            yield window_caution(table, name) or (
                f"--window fast moves {name} by {table['error'].max():.2f} of the spread between"
                " items at most, on a few clips read both ways."
            )


def _written_units(dataset: Dataset) -> pd.DataFrame:
    """A whole story is one segment, and a full table of units would hold it once for each word."""
    units = [
        Unit(segment, *span)
        for stimulus in dataset.stimuli
        for segment in [Segment(stimulus.id, stimulus.id, stimulus.text)]
        for span in stimulus.spans
    ]
    rows = [(unit.id, unit.segment, unit.char_start, unit.char_end) for unit in units]
    return pd.DataFrame(rows, columns=["item", "source", "char_start", "char_end"])


def _by_item(read: Activations, layer: int, items: pd.Series) -> Floats:
    found = read.layer(layer)
    vectors = np.full((len(items), found.shape[1]), np.nan)
    vectors[items.isin(read.units["item"])] = found
    return vectors
