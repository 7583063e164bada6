"""`train`: from a corpus to a folder of checkpoints, resuming where it can."""

import json
import logging
import math
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import filelock
import numpy as np
import pandas as pd
from pydantic import Field
from transformers import PreTrainedTokenizerFast

from corpora.counts import PARTICLES, count_phrases
from corpora.errors import InputError
from corpora.files import digest_bytes, write_text
from corpora.ledger import DROP_COLUMNS, Ledger
from corpora.opening import open_corpus
from corpora.records import Corpus, Drop, Segment
from corpora.spreadsheets import write_csv
from speechprobe.backend.report.training import draw_loss_curve
from speechprobe.backend.store import FORMAT_VERSION
from speechprobe.study.loading import prepare_torch
from speechprobe.study.progress import progress_bar, tracked
from speechprobe.study.settings import CorpusSettings, Folded, Positive
from textprobe.checkpoints import COUNTS_FILE, RECORD_FILE, list_checkpoints
from textprobe.training.packing import Sequences, fit_tokenizer, pack, unigram_loss
from textprobe.training.presets import EPOCHS, PRESETS, Preset
from textprobe.training.trainer import History, Schedule, is_main_process, train

VALIDATION_SHARE = 0.02
MAX_EPOCHS = 100
_VALIDATION_SEQUENCES = 512

log = logging.getLogger(__name__)


class TrainingSettings(CorpusSettings):
    corpus: str
    out: str
    preset: Annotated[Literal["125m", "350m", "1.3b", "tiny"], Folded]
    tokens: Positive | None = None
    tokens_per_step: Positive | None = None
    checkpoint_tokens: Positive | None = None
    learning_rate: Annotated[float, Field(gt=0)] | None = None
    batch_size: Positive | None = None
    device: Annotated[Literal["auto", "cpu"], Folded] = "auto"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0

    def recipe(self) -> Preset:
        changes = self.model_dump(
            include={"tokens", "tokens_per_step", "checkpoint_tokens", "learning_rate"},
            exclude_none=True,
        )
        preset = replace(PRESETS[self.preset], **changes)
        if preset.tokens_per_step % preset.context:
            raise InputError(
                f"--tokens-per-step must be a multiple of the preset's context, {preset.context}."
            )
        return preset


def train_model(given: Mapping[str, Any]) -> str | None:
    """A summary, from the main process alone. Under torchrun, every process calls this."""
    settings = TrainingSettings.checked(given)
    preset, folder = settings.recipe(), Path(settings.out).resolve()
    corpus = open_corpus(
        settings.corpus,
        settings.read_options(),
    )
    log.info("Run: %s\nCorpus: %s", folder, settings.corpus)
    identity = {
        "preset": asdict(preset),
        "corpus": corpus.fingerprint,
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
            record = _check_folder(folder, identity) or _prepare(settings, corpus, folder, identity)
        if "perplexity" not in record:
            record = _train(settings, folder, record)
    return _summary(folder, record) if is_main_process() else None


def _check_folder(folder: Path, identity: dict[str, Any]) -> dict[str, Any] | None:
    """The record of this same run, if the folder holds it."""
    if (folder / RECORD_FILE).exists():
        record: dict[str, Any] = json.loads((folder / RECORD_FILE).read_text("utf-8"))
        if changed := [name for name, value in identity.items() if record.get(name) != value]:
            raise InputError(
                f"{folder} holds another training run (its {changed[0]} differs). Choose another"
                " --out."
            )
        return record
    has_files = any(path.is_file() and path.suffix != ".lock" for path in folder.rglob("*"))
    if folder.is_file() or (has_files and not (folder / "data" / "begun").exists()):
        raise InputError(f"{folder} is not empty. Choose another --out.")
    return None


def _prepare(
    settings: TrainingSettings, corpus: Corpus, folder: Path, identity: dict[str, Any]
) -> dict[str, Any]:
    preset, data, ledger = settings.recipe(), folder / "data", Ledger("read", "documents")
    (data / "begun").touch()
    lots = []
    for entry in islice(corpus.entries(), settings.max_documents):
        if isinstance(entry, Drop):
            ledger.drop(entry)
        else:
            lots.append(_lot(entry))
    if len(set(lots)) < 2:
        raise InputError(
            "The corpus is too small: validation needs documents of its own. Give it at least two."
        )
    cut = min(max(VALIDATION_SHARE, min(lots)), sorted(set(lots))[-2])

    def documents(held_out: bool, description: str) -> Iterator[Segment]:
        entries = tracked(
            islice(corpus.entries(), settings.max_documents),
            description,
            len(lots) + ledger.entered,
        )
        return (
            entry
            for entry in entries
            if isinstance(entry, Segment) and (_lot(entry) <= cut) == held_out
        )

    tokenizer = fit_tokenizer(
        document.text for document in documents(False, "Fitting the tokenizer")
    )
    sizes = {
        split: pack(
            (d.text for d in documents(split == "validation", f"Packing {split}")),
            tokenizer,
            data / f"{split}.bin",
        )
        for split in ("training", "validation")
    }
    steps_per_epoch = sizes["training"] // preset.tokens_per_step
    steps = (
        math.ceil(preset.tokens / preset.tokens_per_step)
        if preset.tokens
        else EPOCHS * steps_per_epoch
    )
    if not 0 < steps <= MAX_EPOCHS * steps_per_epoch or sizes["validation"] < preset.context:
        raise InputError(
            f"The corpus is too small for this preset: it has {sizes['training']:,} training and"
            f" {sizes['validation']:,} validation tokens, and a step takes"
            f" {preset.tokens_per_step:,}. Use more text, --preset tiny, or fewer --tokens or"
            " --tokens-per-step."
        )
    tokenizer.save_pretrained(data / "tokenizer")
    write_csv(count_phrases(documents(False, "Counting"), PARTICLES).table, folder / COUNTS_FILE)
    write_csv(pd.DataFrame(ledger.rows(), columns=DROP_COLUMNS), folder / "dropped.csv")
    record = {
        "format_version": FORMAT_VERSION,
        **identity,
        "settings": settings.model_dump(),
        "tokens": sizes,
        "steps": steps,
    }
    write_text(folder / RECORD_FILE, json.dumps(record, indent=2) + "\n")
    return record


def _lot(document: Segment) -> float:
    """From 0 to 1, by content, so that copies of a document fall on one side."""
    return int(digest_bytes(document.text.encode())[:12], 16) / 16**12


def _train(settings: TrainingSettings, folder: Path, record: dict[str, Any]) -> dict[str, Any]:
    preset, data = settings.recipe(), folder / "data"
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
    losses, unigram = (
        _write_losses(history, preset, folder),
        unigram_loss(data / "training.bin", sequences[1]),
    )
    draw_loss_curve(losses, unigram, folder)
    last = losses.iloc[-1]
    record |= {
        "validation_loss": last["validation_loss"],
        "perplexity": last["perplexity"],
        "unigram_perplexity": math.exp(unigram),
    }
    write_text(folder / RECORD_FILE, json.dumps(record, indent=2) + "\n")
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
