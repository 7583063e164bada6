"""The items and logits that a run keeps, from which all its tables can be made again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from corpora.io.files import digest
from corpora.ledger import Ledger
from corpora.units.table import COLUMNS, TIMING_COLUMNS
from speechprobe.engine.extracting import extract, vector_keys
from speechprobe.engine.progress import tracked
from speechprobe.engine.store import Store
from speechprobe.engine.workers import Workers
from speechprobe.models.protocol import View
from speechprobe.recipes.verb_particle.items.aligning import Sample
from speechprobe.recipes.verb_particle.items.kinds import of_experiment
from speechprobe.recipes.verb_particle.planning import Pass
from speechprobe.recipes.verb_particle.probing import score_items
from speechprobe.recipes.verb_particle.report.excerpts import excerpt
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.runs.kept import Kept
from speechprobe.runs.keys import NONE, Key
from speechprobe.runs.places import without_folders

LOGITS_SLOT = "logits "  # and a hash of the model's name, component and experiment

_PROBING_VERSION = 1  # raise it when the same vectors would give other results
_KEPT_COLUMNS = [*COLUMNS, "split", "role", "phrase", "experiment", "position", *TIMING_COLUMNS]


@dataclass(frozen=True)
class KeptSample:
    """A Sample without its corpus. An item's `signature` is a hash of its text, audio and times."""

    items: pd.DataFrame
    ledgers: list[Ledger]
    corpus_words: int
    imported_items: int | None = None  # how many have the user's times; format 1 does not say

    @property
    def is_speech(self) -> bool:
        return "start" in self.items

    def digest(self, experiment: str) -> str:
        """Logits count only beside the very items that they were made from."""
        used = self.items[of_experiment(self.items, experiment)]
        return digest(used[["item", "split", "role", "signature"]].to_numpy().tolist())


@dataclass(frozen=True)
class Method:
    """How one set of logits was made."""

    items: str
    study_seed: int
    dtype: str
    window: str
    decoder_input: str
    controls: tuple[str, ...]
    projection_width: int
    tokens_seen: int | None = None
    untrained_revision: str | None = None


@dataclass(frozen=True)
class Result:
    """One set of vectors, probed. The controls that reuse those vectors are part of it."""

    key: Key
    method: Method
    parameters: int
    probes: list[dict[str, Any]]
    dropped: dict[str, str]  # the reason, by item
    read_logits: Callable[[], pd.DataFrame] = field(default=pd.DataFrame, compare=False)

    def logits(self) -> Iterator[tuple[Key, pd.DataFrame]]:
        """`item, layer, logit` for each key, the result's own first."""
        by_key = self.read_logits().groupby(["control", "seed"], observed=True)
        for control, seed in dict.fromkeys((p["control"], p["seed"]) for p in self.probes):
            rows = by_key.get_group((control, seed))[["item", "layer", "logit"]]
            yield self.key._replace(control=control, seed=seed), rows

    def facts(self) -> dict[str, Any]:
        return dict(_RESULT.dump_python(self, mode="json", exclude={"read_logits"}))


_RESULT = TypeAdapter(Result)


def keep_sample(sample: Sample, kept: Kept, inputs: Sequence[Path]) -> KeptSample:
    """`inputs` are the corpus and other files, whose places are left out of the drops."""
    items = sample.items[[name for name in _KEPT_COLUMNS if name in sample.items]]
    items = items.assign(signature=vector_keys(sample.items, hears=bool(sample.aligned)))
    if sample.aligned:
        spoken = sample.items[["source", "start", "end"]].itertuples(index=False)
        items = items.assign(excerpt=[excerpt(s.text, s.alignment.words, *t) for s, *t in spoken])
    else:
        items = items.drop(columns=TIMING_COLUMNS, errors="ignore")
    imported = sum(s.alignment.is_imported for s in sample.items["source"] if s.alignment)
    kept.put("items", items, {"corpus_words": sample.corpus_words, "imported_items": imported})
    kept.put_ledgers("drops", without_folders(sample.ledgers, inputs))
    restored = kept_sample(kept)
    assert restored
    return restored


def kept_sample(kept: Kept) -> KeptSample | None:
    found, ledgers = kept.get("items"), kept.get_ledgers("drops")
    if not found or not ledgers:
        return None
    items, facts = found
    return KeptSample(items, ledgers, facts["corpus_words"], facts.get("imported_items"))


@dataclass(frozen=True)
class Task:
    """One result that a study needs. `inputs` is the hash under which it is kept."""

    slot: str
    inputs: str
    view: View
    key: Key
    method: Method


def tasks_of(plan: Pass, digests: dict[str, str], settings: StudySettings) -> Iterator[Task]:
    """`digests` has the hash of each experiment's items."""
    subject, options = plan.subject, plan.model.options
    for view in plan.views:
        for experiment, items in digests.items():
            controls = plan.controls - {"untrained", "acoustic"} if view.variant == NONE else ()
            method = Method(
                *(items, settings.seed, options.dtype, options.window, options.decoder_input),
                *(tuple(sorted(controls)), settings.projection_width, subject.tokens_seen),
                settings.untrained_revision if plan.control == "untrained" else None,
            )
            key = plan.key(view, experiment)
            inputs = digest(_PROBING_VERSION, key, plan.model.identity, vars(method))
            yield Task(slot_of(key, subject.named_revision), inputs, view, key, method)


def slot_of(key: Key, named_revision: str | None) -> str:
    """A model's twins and variants share its slot, so they are replaced along with it."""
    return LOGITS_SLOT + digest(key.model, named_revision, key.component, key.experiment)


def probe_pass(
    plan: Pass,
    tasks: Sequence[Task],
    items: pd.DataFrame,
    kept: Kept,
    store: Store,
    workers: Workers,
) -> None:
    """Extract and probe for those tasks whose results are not kept yet."""
    if not (due := [task for task in tasks if kept.facts(task.inputs) is None]):
        return
    wanted = items["experiment"].isin(["standalone", *(task.key.experiment for task in due)])
    activations = extract(plan.model, plan.views, items[wanted], store, workers)
    for task in tracked(due, f"Probing {plan.model.label}", len(due)):
        key, method, read = task.key, task.method, activations[task.view]
        ids = set(items["item"][of_experiment(items, key.experiment)])
        scored = score_items(
            read.where(of_experiment(read.units, key.experiment)),
            *(key, method.controls, method.study_seed, method.projection_width),
        )
        dropped = {drop.id: drop.reason for drop in read.dropped if drop.id in ids}
        result = Result(key, method, read.size.parameters, scored.probes, dropped)
        kept.write(task.inputs, scored.logits, result.facts())


def current_results(
    kept: Kept, sample: KeptSample, seed: int, hidden: Sequence[str] = ()
) -> tuple[dict[str, Result], list[Key]]:
    """The results made from this sample, by their hashes, and the main keys of the others."""
    digests = {name: sample.digest(name) for name in ("standalone", "subword")}
    current: dict[Key, list[tuple[str, Result]]] = {}
    outdated = []
    for slot, hashes in kept.slots.items():
        if not slot.startswith(LOGITS_SLOT) or slot in hidden:
            continue
        intact = [(inputs, _read(kept, inputs)) for inputs in hashes if kept.facts(inputs)]
        if not intact:
            continue
        main = intact[0][1]
        is_current = (main.method.items, main.method.study_seed) == (
            digests[main.key.experiment],
            seed,
        )
        if is_current and len(intact) == len(hashes):
            current[main.key] = intact  # a model may be named both with and without its commit
        elif main.key.control != "acoustic":
            outdated.append(main.key)
    heard = {key.experiment for key in current if key.is_main and key.component != "text"}
    shown = [group for key, group in current.items() if key.is_main or key.experiment in heard]
    shown.sort(key=lambda group: _reading_order(group[0][1]))
    return {inputs: result for group in shown for inputs, result in group}, outdated


def _read(kept: Kept, inputs: str) -> Result:
    facts = kept.facts(inputs) or {}
    return _RESULT.validate_python({**facts, "read_logits": partial(kept.table, inputs)})


def _reading_order(result: Result) -> tuple[object, ...]:
    key = result.key
    return (
        *(key.control == "acoustic", key.component == "text", result.parameters, key.model),
        *(result.method.tokens_seen or 0, key.revision, key.component != "encoder", key.experiment),
    )
