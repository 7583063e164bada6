"""All that comes before the first step: the held-out documents, tokenizer, tokens and counts."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from corpora.errors import InputError
from corpora.io.files import digest_bytes
from corpora.io.spreadsheets import write_csv
from corpora.language.counts import PARTICLES, count_phrases
from corpora.ledger import Ledger, drop_table
from corpora.records import Corpus, Drop, Segment
from speechprobe.study.progress import tracked
from speechprobe.study.training.settings import TrainingSettings
from textprobe.checkpoints import COUNTS_FILE
from textprobe.training.packing import fit_tokenizer, pack
from textprobe.training.presets import EPOCHS, Preset

VALIDATION_SHARE = 0.02


MAX_EPOCHS = 100


def _lot(document: Segment) -> float:
    """From 0 to 1, by content, so that copies of a document fall on one side."""
    return int(digest_bytes(document.text.encode())[:12], 16) / 16**12


def prepare_corpus(settings: TrainingSettings, corpus: Corpus, folder: Path) -> dict[str, Any]:
    """Returns the number of tokens in each split, and of steps."""
    data, ledger, lots = folder / "data", Ledger("read", "documents"), []
    for entry in islice(corpus.entries(), settings.max_documents):
        if isinstance(entry, Drop):
            ledger.drop(entry)
        else:
            lots.append(_lot(entry))
    ledger.kept, last_held_out = len(lots), _last_held_out(lots)

    def documents(split: str, doing: str) -> Iterator[Segment]:
        entries = islice(corpus.entries(), settings.max_documents)
        for entry in tracked(entries, doing, ledger.entered):
            if isinstance(entry, Segment) and (_lot(entry) > last_held_out) == (
                split == "training"
            ):
                yield entry

    tokenizer = fit_tokenizer(own.text for own in documents("training", "Fitting the tokenizer"))
    tokens = {}
    for split in ("training", "validation"):
        texts = (own.text for own in documents(split, f"Packing {split}"))
        tokens[split] = pack(texts, tokenizer, data / f"{split}.bin")
    steps = _count_steps(settings.recipe(), tokens)
    tokenizer.save_pretrained(data / "tokenizer")
    counts = count_phrases(documents("training", "Counting"), PARTICLES)
    write_csv(counts.table, folder / COUNTS_FILE)
    write_csv(drop_table([ledger]), folder / "dropped.csv")
    return {"tokens": tokens, "steps": steps}


def _last_held_out(lots: list[float]) -> float:
    """The highest lot that goes to validation, leaving at least one document on each side."""
    distinct = sorted(set(lots))
    if len(distinct) < 2:
        raise InputError(
            "The corpus is too small: validation needs documents of its own. Give it at least two."
        )
    return min(max(VALIDATION_SHARE, distinct[0]), distinct[-2])


def _count_steps(preset: Preset, tokens: Mapping[str, int]) -> int:
    per_epoch = tokens["training"] // preset.tokens_per_step
    steps = (
        math.ceil(preset.tokens / preset.tokens_per_step) if preset.tokens else EPOCHS * per_epoch
    )
    if not 0 < steps <= MAX_EPOCHS * per_epoch or tokens["validation"] < preset.context:
        raise InputError(
            f"The corpus is too small for this preset: it has {tokens['training']:,} training and"
            f" {tokens['validation']:,} validation tokens, and a step takes"
            f" {preset.tokens_per_step:,}. Use more text, --preset tiny, or fewer --tokens or"
            " --tokens-per-step."
        )
    return steps
