"""The steps of a prediction run, from its settings to its report."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd

from corpora.errors import InputError
from corpora.io.files import digest
from corpora.io.spreadsheets import write_csv
from corpora.responses.lexical import with_lexical_baseline
from speechprobe.analyses.encoding.scaling import GAINS, last_layers, scaling
from speechprobe.engine.models import named_models
from speechprobe.engine.running.workers import Workers
from speechprobe.models.catalogue import Catalogue, ModelSpec
from speechprobe.recipes.prediction.keeping import (
    keep_scored,
    kept_scored,
    migrate_prediction,
    model_slot,
)
from speechprobe.recipes.prediction.methods import format_1_caution, methods
from speechprobe.recipes.prediction.opening import open_data
from speechprobe.recipes.prediction.report import result_tables, write_prediction_report
from speechprobe.recipes.prediction.scoring import SCORING_VERSION, dataset_digest, score_model
from speechprobe.recipes.prediction.settings import PredictionSettings
from speechprobe.report.page import Published
from speechprobe.runs.choosing import choose_folder
from speechprobe.runs.folder import RunFolder, open_run
from speechprobe.runs.outputs import Outputs, funnel_of, write_ledgers
from speechprobe.settings.given import Given
from speechprobe.settings.remembered import recall

KIND = "prediction"

log = logging.getLogger(__name__)


def predict_responses(given: Given) -> Published:
    source = "+".join(given.values.get("data", ())) or given.values.get("items")
    path, lenders = choose_folder(given.values.get("out"), KIND, source)
    with open_run(path, KIND, lenders) as folder:
        if folder.record.format_1:
            migrate_prediction(folder)
        settings = _added_up(folder.record.settings, given)
        log.info("Run: %s\nData: %s", path, ", ".join(settings.data) or settings.items)
        models = _find_models(settings, folder.record.models)
        slots = [model_slot(model.name, model.revision) for model, _ in models]
        with Workers(settings, settings.trust_remote_code, keep_audio=True) as workers:
            hears = any(model.family.hears for model, _ in models)
            datasets, ledgers = open_data(settings, hears, folder, workers)
            strong = [with_lexical_baseline(dataset) for dataset in datasets]
            pairs = list(zip(datasets, strong, strict=True))
            choices = settings.model_dump(include={"measure", "folds", "seed"})
            scored_with = digest(SCORING_VERSION, choices, [*map(dataset_digest, strong)])
            for slot, (model, twins) in zip(slots, models, strict=True):
                inputs = digest(
                    scored_with, model.identity, {n: t.identity for n, t in twins.items()}
                )
                scored, made_from = kept_scored(folder.kept, slot)
                # Format 1 did not say what its scores were made from.
                is_irreplaceable = (
                    scored and made_from is None and model.source and model.source.is_gone
                )
                if made_from != inputs and not is_irreplaceable:
                    scored = score_model(model, twins, pairs, settings, folder.store, workers)
                    keep_scored(folder.kept, slot, scored, inputs)
        folder.kept.put_ledgers("drops", ledgers)
        folder.record.notes = {
            "models": slots,
            "data_notes": [note for dataset in strong for note in dataset.notes],
            "has_time_series": any(dataset.mixing is not None for dataset in datasets),
            "is_spoken": any(dataset.is_spoken for dataset in datasets),
            "dtypes": sorted({model.options.dtype for model, _ in models}),
        }
        folder.save(settings)
        folder.kept.prune()
        return _publish(folder, settings)


def redraw_prediction(path: Path) -> Published:
    """The tables and report of a finished run, from the run folder alone."""
    with open_run(path, KIND) as folder:
        if folder.record.format_1:
            migrate_prediction(folder)
        return _publish(folder, PredictionSettings.checked(folder.record.settings))


def _added_up(remembered: dict[str, Any], given: Given) -> PredictionSettings:
    """Models and data sets join those of earlier commands, unless a study file states them."""
    values = dict(given.values)
    if (revisions := values.pop("revision", [])) and not values.get("model"):
        raise InputError("Give --revision together with its --model.")
    values["model"] = [
        {**model, "revision": revision}
        for model in values.get("model", ())
        for revision in ([] if model["revision"] else revisions) or [model["revision"]]
    ]
    others = {name: value for name, value in given.values.items() if name not in ("model", "data")}
    earlier = recall(PredictionSettings, remembered, Given(others, given.in_study_file))
    named = {"model": [model["name"] for model in values["model"]], "data": values.get("data", [])}
    for name, places in named.items():
        # One that is gone, and is named again in a new place, has moved there.
        moved = {Path(place).name for place in places}
        staying = [
            value
            for value in earlier.get(name, [])
            for place in [Path(value["name"] if name == "model" else value)]
            if place.name not in moved or not place.is_absolute() or place.exists()
        ]
        values[name] = staying + [value for value in values.get(name, []) if value not in staying]
    return PredictionSettings.checked(earlier | values)


def _find_models(
    settings: PredictionSettings, catalogue: Catalogue
) -> list[tuple[ModelSpec, dict[int, ModelSpec]]]:
    """Each model, with its twins by seed."""
    if not (settings.data or settings.items) or not settings.model:
        raise InputError(
            "`predict` needs responses and a model, as in --data PATH --model"
            " EleutherAI/pythia-70m."
        )
    found, seeds = [], range(settings.seed, settings.seed + settings.twins)
    for named, choice in named_models(settings, settings.language, catalogue).items():
        model = catalogue.configure(named, settings)
        model = model.with_options(last_layer_only=not settings.items)
        revision, has_twins = settings.untrained_revision, settings.has_twins
        found.append((model, catalogue.twins(model, choice, seeds, revision) if has_twins else {}))
    return found


def _publish(folder: RunFolder, settings: PredictionSettings) -> Published:
    noted = folder.record.notes
    found = [kept_scored(folder.kept, slot)[0] for slot in noted["models"]]
    if len(models := [scored for scored in found if scored]) < len(found):
        raise InputError(
            f"Some scores of {folder.path} are missing from kept/. Run `predict` again."
        )
    scores = pd.concat([scored.scores for scored in models], ignore_index=True)
    contributions = pd.concat([scored.contributions for scored in models], ignore_index=True)
    measured = [scored.gains for scored in models if scored.gains is not None]
    gains = pd.concat(measured, ignore_index=True) if measured else pd.DataFrame(columns=GAINS)
    slopes = scaling(last_layers(contributions), settings.seed)
    tables = {"scores": scores, "contributions": contributions, "gains": gains, "scaling": slopes}
    for name, table in tables.items():
        write_csv(table, folder.path / f"{name}.csv")
    ledgers = folder.kept.get_ledgers("drops") + [
        one for scored in models for one in scored.ledgers
    ]
    write_ledgers(folder.path, ledgers)
    notes = list(
        dict.fromkeys(noted["data_notes"] + [n for scored in models for n in scored.notes])
    )
    if outdated := [scored.scores for scored in models if scored.gains is None]:
        notes.insert(0, format_1_caution(pd.concat(outdated)))
    paragraph = methods(settings, noted, models)
    outputs = Outputs(folder.path)
    outputs.renew("report", digest(folder.kept.slots))
    shown = contributions, gains, slopes, funnel_of(ledgers), notes, paragraph
    files = write_prediction_report(*shown, folder.path, folder.store)
    outputs.add("report", files)
    return Published(files[0], result_tables(contributions, gains), notes)
