"""A study's own part in scoring: saving its probes, and the stimuli that `--items` names."""

import logging
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

from corpora.errors import InputError
from corpora.opening import SAMPLE
from corpora.units.items import Items
from corpora.units.overlap import unit_marks
from speechprobe.engine.running.workers import Workers
from speechprobe.engine.timing.aligners import AlignerSpec
from speechprobe.engine.units import gather_items, time_units
from speechprobe.models.protocol import AUTO
from speechprobe.recipes.verb_particle.applying.saved import (
    FILE,
    SavedProbes,
    kept_probes,
    write_probes,
)
from speechprobe.recipes.verb_particle.applying.scoring import (
    describe_scores,
    models_of,
    score_units,
)
from speechprobe.recipes.verb_particle.folder.opening import Study
from speechprobe.recipes.verb_particle.results import KeptSample, Result
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.runs.outputs import Outputs
from speechprobe.runs.places import without_folders

SCORES, DROPS = "scored", "scored drops"  # slots

_NO_PROBE = "This study trains no probe to score --items with. Leave them out."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stimuli:
    """Unless the table `is_heard`, its cuts and times have not been read."""

    items: Items
    is_heard: bool


def read_stimuli(settings: StudySettings, hears: bool) -> Stimuli | None:
    if not settings.items:
        return None
    if not settings.construction.word:
        raise InputError(_NO_PROBE)
    return Stimuli(gather_items(settings.items, settings, hears), hears)


def marks_of(stimuli: Stimuli | None) -> frozenset[str]:
    return frozenset().union(*(unit_marks(stimuli.items.units, hears=False) if stimuli else ()))


def score_stimuli(
    study: Study, sample: KeptSample, stimuli: Stimuli | None, workers: Workers
) -> None:
    """Keep their scores under each of the run's probes that can read them, and no earlier ones."""
    folder, settings = study.folder, study.settings
    for slot in (SCORES, DROPS):
        folder.kept.slots.pop(slot, None)
    if not stimuli:
        return
    study.hide_what_is_not_stated()
    items, results = stimuli.items, study.results(sample)[0]
    if not items.is_speech:
        results = {inputs: one for inputs, one in results.items() if one.key.component == "text"}
    if not (saved := _saved(study, results)):
        raise InputError(_NO_PROBE)
    catalogue = deepcopy(folder.record.models)  # so that the run's models keep their names
    models = models_of(saved, [*catalogue.sources.values()], catalogue, settings.trust_remote_code)

    def aligner() -> AlignerSpec:
        chosen = AlignerSpec.chosen(settings, catalogue, saved.needs_phones)
        return chosen.ours() if chosen.imported else chosen  # imported times are the corpus's

    hears = any(model.family.hears for model in models.values())
    if hears and not stimuli.is_heard:  # an earlier command named the model that hears
        items = gather_items(str(settings.items), settings, hears)
    timing = time_units(items.units, aligner, folder.store, workers).or_refuse() if hears else None
    table, ledgers = score_units(saved, models, items, timing, folder.store, workers)
    ledgers = [replace(ledger, step=f"--items, {ledger.step}") for ledger in ledgers]
    folder.kept.put(SCORES, table, {})
    folder.kept.put_ledgers(DROPS, without_folders(ledgers, [Path(str(study.settings.items))]))
    log.info(describe_scores(table))


def publish(study: Study, results: Mapping[str, Result]) -> None:
    outputs, scores = Outputs(study.folder.path), study.folder.kept.get(SCORES)
    outputs.write_tables({"scored": scores[0] if scores else None})
    # The file is withdrawn whenever the results change, so one that is there is current.
    if not (outputs.folder / FILE).exists() and (saved := _saved(study, results)):
        outputs.add("tables", [write_probes(saved, outputs.folder)])


def _saved(study: Study, results: Mapping[str, Result]) -> SavedProbes | None:
    settings, auto_dtype = study.settings, study.folder.record.models.auto_dtype
    return kept_probes(
        study.folder.kept,
        [(inputs, result.key) for inputs, result in results.items() if result.key.is_main],
        target=settings.construction.word or "",
        language=settings.language,
        is_synthetic=settings.corpus == SAMPLE,
        aligner_dtype=auto_dtype if settings.dtype == AUTO else settings.dtype,
    )
