"""probes.json: a study's probes as plain data, with all that is needed to apply them."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
from pydantic import BaseModel, Field, FiniteFloat, ValidationError, model_validator

from corpora.errors import InputError
from corpora.io.files import write_text
from corpora.units.overlap import fragment_marks, unit_marks
from speechprobe import __version__
from speechprobe.analyses.probes import Probe
from speechprobe.keys import Key
from speechprobe.models.catalogue import ModelSpec
from speechprobe.models.protocol import Dtype, Options
from speechprobe.runs.kept import Kept

FILE = "probes.json"
MAX_BYTES = 2_000_000_000


class SavedProbe(BaseModel):
    """At each layer, a logit is the vector's product with `weights`, plus the bias.

    `commit` is the model's on the hub, or a hash of its files if it `is_local`.
    """

    model: str
    revision: str
    component: str
    experiment: str
    seed: int
    commit: str
    is_local: bool
    options: Options
    biases: list[FiniteFloat]
    weights: list[list[FiniteFloat]] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        if len(self.biases) != len(self.weights) or len({*map(len, self.weights)}) > 1:
            raise ValueError("its layers differ in size")
        return self

    @property
    def key(self) -> Key:
        return Key(self.model, self.revision, self.component, self.experiment, seed=self.seed)


class SavedProbes(BaseModel):
    """What probes.json holds. `training` has the hashes of each experiment's training sentences."""

    format_version: Literal[1] = 1
    speechprobe: str = __version__
    target: str
    language: str
    is_synthetic: bool
    probes: list[SavedProbe] = Field(min_length=1)
    training: dict[str, list[str]]
    aligner_dtype: Dtype | None = None

    @property
    def needs_phones(self) -> bool:
        return any(p.experiment == "subword" and p.component != "text" for p in self.probes)

    @model_validator(mode="after")
    def _names_its_training(self) -> Self:
        if not {probe.experiment for probe in self.probes} <= self.training.keys():
            raise ValueError("it lacks the marks of its training sentences")
        return self


def keep_probes(kept: Kept, inputs: str, model: ModelSpec, probes: Sequence[Probe]) -> None:
    """Keep the probe of each layer beside the result whose hash is `inputs`."""
    assert model.source
    table = pd.DataFrame(
        [(probe.bias, probe.weights) for probe in probes], None, ["bias", "weights"]
    )
    origin = {"commit": model.source.commit, "is_local": model.is_local}
    kept.write(f"{inputs}.probes", table, origin | {"options": asdict(model.options)})


def keep_training_marks(kept: Kept, items: pd.DataFrame, hears: bool) -> None:
    training = items[items["split"] == "train"]
    positives = training[training["role"].isin(["standalone", "subword"])]
    marks = [
        *zip(training["experiment"], unit_marks(training, hears), strict=True),
        *(
            (experiment, fragment_marks(text, word))
            for experiment, text, word in positives[["experiment", "text", "word"]].to_numpy()
        ),
    ]
    rows = sorted({(experiment, mark) for experiment, some in marks for mark in some})
    kept.put("training marks", pd.DataFrame(rows, columns=["experiment", "mark"]), {})


def kept_probes(kept: Kept, results: Iterable[tuple[str, Key]], **about: Any) -> SavedProbes | None:
    """The probes that are kept beside these results, if any are. Format 1 kept none."""
    probes = []
    for inputs, key in results:
        if facts := kept.facts(f"{inputs}.probes"):
            table = kept.table(f"{inputs}.probes")
            layers = {"biases": list(table["bias"]), "weights": [*map(list, table["weights"])]}
            probes.append(SavedProbe.model_validate(key._asdict() | facts | layers))
    if not probes or not (found := kept.get("training marks")):
        return None
    marks = found[0]
    training = {
        name: sorted({*marks["mark"][marks["experiment"].isin(["standalone", name])]})
        for name in dict.fromkeys(probe.experiment for probe in probes)
    }
    return SavedProbes(probes=probes, training=training, **about)


def write_probes(probes: SavedProbes, folder: Path) -> Path:
    write_text(folder / FILE, probes.model_dump_json() + "\n")
    return folder / FILE


def read_probes(place: Path) -> SavedProbes:
    """From a study's run folder, or from the file that a lab has shared."""
    path = place / FILE if place.is_dir() else place
    if (place / "run.json").is_file() and not path.is_file():
        raise InputError(
            f"{place} has no {FILE}. If it is a study that trains probes, `probe --out {place}`"
            " saves them."
        )
    if not path.is_file():
        raise InputError(f"There are no probes at {place}. Give a run folder, or its {FILE}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for probes.")
    try:
        return SavedProbes.model_validate_json(path.read_bytes())
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["loc"] == ("format_version",):
            raise InputError(
                f"{path} was written by a later speechprobe. Upgrade to open it."
            ) from error
        raise InputError(
            f"{path} is damaged, or is not a study's {FILE} ({problem['msg']})."
        ) from error
