"""The steps of `apply`, in a run folder of its own."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from corpora.errors import InputError
from corpora.ledger import Ledger
from speechprobe.engine.running.workers import Workers
from speechprobe.engine.timing.aligners import AlignerSpec
from speechprobe.engine.units import Timing, gather_units, time_units
from speechprobe.models.catalogue import Catalogue
from speechprobe.models.protocol import AUTO
from speechprobe.models.sources import Source
from speechprobe.recipes.verb_particle.applying.saved import SavedProbes, read_probes
from speechprobe.recipes.verb_particle.applying.scoring import (
    describe_scores,
    models_of,
    score_units,
)
from speechprobe.recipes.verb_particle.settings import ApplySettings
from speechprobe.runs import scored
from speechprobe.runs.choosing import choose_folder
from speechprobe.runs.folder import RunFolder, open_run, read_record
from speechprobe.runs.kept import table_digest
from speechprobe.runs.outputs import Outputs, write_ledgers
from speechprobe.runs.places import without_folders
from speechprobe.runs.times import write_times
from speechprobe.settings.given import Given
from speechprobe.settings.groups import ModelSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Applied:
    folder: Path
    summary: str


def apply_probes_to_items(given: Given) -> Applied:
    settings = ApplySettings.checked(given.values)
    if not settings.probe:
        raise InputError("Name the probes with --probe: a study's run folder, or its probes.json.")
    saved = _chosen(read_probes(Path(settings.probe)), settings.component)
    settings = ApplySettings.checked({"language": saved.language} | given.values)
    if saved.is_synthetic:
        log.warning("These probes learned from the sample's synthetic speech, and are no evidence.")
    source = settings.items or settings.corpus or settings.probe
    path, lenders = choose_folder(settings.out, scored.KIND, source, ["scored"])
    with open_run(path, scored.KIND, lenders) as folder:
        catalogue = folder.record.models
        known = _local_models(saved, settings, catalogue)
        models = models_of(saved, known, catalogue, settings.trust_remote_code)
        hears = any(model.family.hears for model in models.values())
        # Items are timed as the study's were, unless this folder has timed them already.
        catalogue.auto_dtype = catalogue.auto_dtype or saved.aligner_dtype
        selection = gather_units(settings, folder.store, hears)
        aligner = partial(AlignerSpec.chosen, settings, catalogue, saved.needs_phones)
        with Workers(settings, settings.trust_remote_code, keep_audio=True) as workers:
            timing = None
            if hears:
                timing = time_units(selection.units, aligner, folder.store, workers).or_refuse()
            table, ledgers = score_units(saved, models, selection, timing, folder.store, workers)
        Outputs(path).renew("tables", table_digest(table))
        _publish(folder, settings, timing, ledgers)
        Outputs(path).write_tables({"scored": table})
        return Applied(path, describe_scores(table))


def align_items(given: Given) -> Applied:
    """Only the word times, which a later `apply` in the same folder reuses."""
    known = {name: v for name, v in given.values.items() if name in ApplySettings.model_fields}
    settings = ApplySettings.checked(known)
    dtype = ModelSettings.checked({"dtype": given.values.get("dtype", AUTO)}).dtype
    path, lenders = choose_folder(settings.out, scored.KIND, settings.items, ["scored"])
    with open_run(path, scored.KIND, lenders) as folder:
        if dtype != AUTO:  # `apply` has no such setting, so it becomes the folder's choice
            folder.record.models.auto_dtype = dtype
        selection = gather_units(settings, folder.store)
        aligner = partial(AlignerSpec.chosen, settings, folder.record.models)
        with Workers(settings) as workers:
            timing = time_units(selection.units, aligner, folder.store, workers, True).or_refuse()
        Outputs(path).renew("tables", "")
        _publish(folder, settings, timing, [selection.ledger, timing.ledger])
        timed, rows = len(timing.units), selection.ledger.entered
        rest = " dropped.csv says why the others have no time." if timed < rows else ""
        return Applied(path, f"Timed {timed:,} of {rows:,} rows.{rest}")


def _chosen(saved: SavedProbes, components: list[str]) -> SavedProbes:
    known = list(dict.fromkeys(probe.component for probe in saved.probes))
    if lacking := [name for name in components if name not in known]:
        raise InputError(f"There is no probe of a {lacking[0]}. There are: {', '.join(known)}.")
    probes = [probe for probe in saved.probes if probe.component in (components or known)]
    for model in sorted(
        {probe.model for probe in saved.probes} - {probe.model for probe in probes}
    ):
        log.warning("%s is left out: --component names no part of it that was probed.", model)
    return saved.model_copy(update={"probes": probes})


def _local_models(
    saved: SavedProbes, settings: ApplySettings, catalogue: Catalogue
) -> list[Source]:
    """Those that the probes' own run folder knows of, and those that the user names."""
    study = read_record(Path(str(settings.probe))) if Path(str(settings.probe)).is_dir() else None
    sources = [one for one in study.models.sources.values() if not one.is_gone] if study else []
    for choice in settings.model:
        models = catalogue.find(choice, (), settings.trust_remote_code)
        named = [model.source for model in models if model.source]
        if {source.commit for source in named}.isdisjoint(p.commit for p in saved.probes):
            raise InputError(
                f"The probes were not trained on {choice.name}, and mean nothing for another"
                " model. --model only says where a local model lies now."
            )
        sources += named
    return sources


def _publish(
    folder: RunFolder,
    settings: ApplySettings,
    timing: Timing | None,
    ledgers: list[Ledger],
) -> None:
    ledgers = without_folders(ledgers, settings.paths())
    folder.kept.put_ledgers("drops", ledgers)
    folder.save(settings)
    folder.kept.prune()
    # An analysis outlives only the same scores, and its dropped.csv has these ledgers too.
    if not (folder.path / "effects.csv").exists():
        write_ledgers(folder.path, ledgers)
    if timing:
        segments = dict.fromkeys(timing.units["source"])
        aligned = [one for one in segments if one.alignment and one.alignment.words]
        write_times(folder.path, aligned, settings.aligner)
