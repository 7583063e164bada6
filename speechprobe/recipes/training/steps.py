"""The steps of a training run, resuming where it can."""

import json
import logging
import math
import shutil
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pandas as pd
from transformers import PreTrainedTokenizerFast

from corpora.errors import InputError
from corpora.io.files import write_text
from corpora.io.spreadsheets import write_csv
from corpora.opening import open_corpus
from corpora.records import Corpus
from speechprobe.engine.progress import progress_bar
from speechprobe.models.loading import prepare_torch
from speechprobe.recipes.training.figure import draw_loss_curve
from speechprobe.recipes.training.preparing import is_packed_from, prepare_corpus
from speechprobe.recipes.training.settings import OVERRIDES, TrainingSettings
from speechprobe.settings.columns import CORPUS_ROLES
from textprobe.checkpoints import RECORD_FILE, list_checkpoints
from textprobe.training.packing import Sequences, unigram_loss
from textprobe.training.presets import PRESETS, Preset
from textprobe.training.trainer import History, Schedule, is_main_process, train

FORMAT_VERSION = 1

_VALIDATION_SEQUENCES = 512

log = logging.getLogger(__name__)


def train_model(settings: TrainingSettings) -> str | None:
    """Train or resume. Under torchrun every process calls this, and the main one gets a summary."""
    if settings.corpus is None:
        raise InputError("The setting 'corpus' is needed. See --help.")
    preset, folder = _preset(settings), Path(settings.out).resolve()
    settings.warn_of_unused_columns(CORPUS_ROLES)
    # A model may learn any language, or several.
    corpus = open_corpus(settings.corpus, replace(settings.read_options(), check_language=False))
    log.info("Run: %s\nCorpus: %s", folder, settings.corpus)
    identity = {
        "preset": asdict(preset),
        "documents": settings.max_documents,
        "seed": settings.seed,
    }
    _check_folder(folder, identity)
    prepare_torch(settings.device)
    data = folder / "data"
    data.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            if is_main_process():
                stack.enter_context(filelock.FileLock(data / "training.lock", blocking=False))
        except filelock.Timeout as error:
            raise InputError(
                f"Another command is training in {folder}. Wait, or choose another --out."
            ) from error
        with filelock.FileLock(data / "preparing.lock"):  # the first process prepares for all
            record = _check_folder(folder, identity) or _begin(settings, corpus, folder, identity)
            if record["corpus"] != corpus.fingerprint:  # it was moved, copied or changed
                if not is_packed_from(corpus.first(settings.max_documents), folder):
                    raise _another_run(folder, "corpus")
                record = _save(folder, record | {"corpus": corpus.fingerprint})
        if "perplexity" not in record:
            record = _train(settings, folder, record)
    return _summary(folder, record) if is_main_process() else None


def _preset(settings: TrainingSettings) -> Preset:
    changes = settings.model_dump(include=OVERRIDES, exclude_none=True)
    preset = replace(PRESETS[settings.preset], **changes)
    if preset.tokens_per_step % preset.context:
        raise InputError(
            f"--tokens-per-step must be a multiple of the preset's context, {preset.context}."
        )
    return preset


def _another_run(folder: Path, difference: str) -> InputError:
    return InputError(
        f"{folder} holds another training run (its {difference} differs). Choose another --out."
    )


def _check_folder(folder: Path, identity: dict[str, Any]) -> dict[str, Any] | None:
    """The record of this same run, if the folder holds it."""
    if (folder / RECORD_FILE).exists():
        record: dict[str, Any] = json.loads((folder / RECORD_FILE).read_text("utf-8"))
        if changed := [name for name, value in identity.items() if record.get(name) != value]:
            raise _another_run(folder, changed[0])
        return record
    has_files = any(path.is_file() and path.suffix != ".lock" for path in folder.rglob("*"))
    if folder.is_file() or (has_files and not (folder / "data" / "begun").exists()):
        raise InputError(f"{folder} is not empty. Choose another --out.")
    return None


def _begin(
    settings: TrainingSettings, corpus: Corpus, folder: Path, identity: dict[str, Any]
) -> dict[str, Any]:
    (folder / "data" / "begun").touch()
    record = {"format_version": FORMAT_VERSION, **identity, "corpus": corpus.fingerprint}
    prepared = prepare_corpus(corpus.first(settings.max_documents), _preset(settings), folder)
    return _save(folder, record | {"settings": settings.model_dump()} | prepared)


def _save(folder: Path, record: dict[str, Any]) -> dict[str, Any]:
    write_text(folder / RECORD_FILE, json.dumps(record, indent=2) + "\n")
    return record


def _train(settings: TrainingSettings, folder: Path, record: dict[str, Any]) -> dict[str, Any]:
    preset, data = _preset(settings), folder / "data"
    schedule = Schedule(preset, record["steps"])
    _check_disk(schedule, folder)
    # Whole steps only, so that the last step of an epoch is no smaller than the others.
    count = record["tokens"]["training"] // preset.tokens_per_step * schedule.sequences_per_step
    sequences = (
        Sequences(data / "training.bin", preset.context, count),
        Sequences(data / "validation.bin", preset.context, _VALIDATION_SEQUENCES),
    )
    tokenizer = PreTrainedTokenizerFast.from_pretrained(data / "tokenizer")
    with progress_bar("Training", schedule.steps) as advance:
        reached = 0

        def report(step: int, history: History) -> None:
            nonlocal reached
            advance(step - reached)
            reached = step
            if is_main_process() and schedule.saves_at(step - 1):
                last = _write_losses(history, preset, folder).dropna(subset="perplexity").iloc[-1]
                log.info(
                    "%s tokens: validation perplexity %.1f",
                    f"{last['tokens']:,.0f}",
                    last["perplexity"],
                )

        history = train(
            schedule,
            sequences,
            tokenizer,
            folder,
            settings.seed,
            settings.device == "cpu",
            settings.batch_size,
            report,
        )
    if not is_main_process():
        return record
    losses = _write_losses(history, preset, folder)
    unigram = unigram_loss(data / "training.bin", sequences[1])
    draw_loss_curve(losses, unigram, folder)
    last = losses.iloc[-1]
    record |= {
        "validation_loss": last["validation_loss"],
        "perplexity": last["perplexity"],
        "unigram_perplexity": math.exp(unigram),
    }
    _save(folder, record)
    shutil.rmtree(folder / "resume")
    return record


def _check_disk(schedule: Schedule, folder: Path) -> None:
    written = sum(file.stat().st_size for file in folder.glob("tokens-*/*"))
    needed, free = schedule.disk_bytes - written, shutil.disk_usage(folder).free
    size = (
        f"{schedule.parameters / 1e6:,.1f}M parameters, {schedule.steps:,} steps and"
        f" {schedule.checkpoints:,} checkpoints"
    )
    if needed > free:
        raise InputError(
            f"With {size}, training needs {needed / 1e9:,.1f} GB of disk and {free / 1e9:,.1f} GB"
            " is free. Free some, or train into a new --out with a larger --checkpoint-tokens."
        )
    log.info("Training: %s. It needs %.2f GB of disk.", size, needed / 1e9)


def _write_losses(history: History, preset: Preset, folder: Path) -> pd.DataFrame:
    names = {"loss": "training_loss", "eval_loss": "validation_loss"}
    logged = pd.DataFrame(history).reindex(columns=["step", *names]).rename(columns=names)
    losses = logged.groupby("step", as_index=False).last()
    losses.insert(1, "tokens", losses["step"] * preset.tokens_per_step)
    losses["perplexity"] = np.exp(losses["validation_loss"])
    write_csv(losses, folder / "loss.csv")
    return losses


def _summary(folder: Path, record: dict[str, Any]) -> str:
    return (
        f"Validation loss {record['validation_loss']:.4f}, perplexity {record['perplexity']:.1f}"
        f" (unigram model: {record['unigram_perplexity']:.1f}).\n{len(list_checkpoints(folder))}"
        f" checkpoints: {folder}"
    )
