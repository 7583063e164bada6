"""What a prediction run keeps of each model, so that its tables outlive the store and the model."""

import logging
from pathlib import Path

from corpora.io.files import digest
from speechprobe.recipes.prediction.scoring import ModelScores
from speechprobe.recipes.prediction.settings import PredictionSettings
from speechprobe.runs.folder import RunFolder
from speechprobe.runs.kept import Kept
from speechprobe.runs.migrations import Format1
from speechprobe.runs.results import Results

log = logging.getLogger(__name__)


def model_slot(model: str, revision: str) -> str:
    return f"model {digest(model, revision)}"


def keep_scored(kept: Kept, slot: str, scored: ModelScores, inputs: str | None) -> None:
    """Keep a model's scores. `inputs` is a hash of all that they were made from."""
    kept.put(f"{slot} scores", scored.scores, {"inputs": inputs, "notes": scored.notes})
    kept.put(f"{slot} contributions", scored.contributions, {})
    if scored.gains is not None:
        kept.put(f"{slot} gains", scored.gains, {})
    kept.put_ledgers(f"{slot} drops", scored.ledgers)


def kept_scored(kept: Kept, slot: str) -> tuple[ModelScores | None, str | None]:
    """The scores in a slot, and the hash of their inputs."""
    scores, contributions, gains = (
        kept.get(f"{slot} {name}") for name in ("scores", "contributions", "gains")
    )
    if not scores or not contributions or (scores[1]["inputs"] and not gains):
        return None, None
    ledgers, facts = kept.get_ledgers(f"{slot} drops"), scores[1]
    tables = scores[0], contributions[0], gains[0] if gains else None
    return ModelScores(*tables, ledgers, facts["notes"]), facts["inputs"]


def migrate_prediction(folder: RunFolder) -> None:
    """Keep the tables of a format 1 folder. `predict` scores again each model that is at hand."""
    record, tables = folder.record, Results(folder.path)
    assert record.format_1
    log.info("Bringing %s up to today's format.", folder.path)
    old = Format1(folder.path, Path(str(record.location)), record.format_1)
    old.adopt_models(record.models)
    scores, contributions = (
        table.assign(model=[old.name_in_tables(model, record.models) for model in table["model"]])
        for table in map(tables.table, ("scores", "contributions"))
    )
    scores = scores.assign(component="text")
    layers = scores[["model", "revision", "component", "layer"]].drop_duplicates()
    contributions = contributions.merge(layers, "left")
    ledgers = old.ledgers()
    folder.kept.put_ledgers("drops", [one for one in ledgers if one.step.startswith("read")])
    slots = []
    for (model, revision), rows in scores.groupby(["model", "revision"], sort=False):
        name = Path(str(model)).name
        is_its = (contributions["model"] == model) & (contributions["revision"] == revision)
        steps = [one for one in ledgers if one.step.startswith(f"extract: {name},")]
        slots.append(model_slot(str(model), str(revision)))
        scored = ModelScores(rows, contributions[is_its], None, steps, [])
        keep_scored(folder.kept, slots[-1], scored, None)
    dtypes = [record.settings.get("dtype", "float32")]
    record.notes = {"models": slots, "data_notes": [], "dtypes": dtypes}
    known = {k: v for k, v in record.settings.items() if k in PredictionSettings.model_fields}
    folder.save(PredictionSettings.checked(known), note_versions=False)
