"""All that comes before the first step: the held-out documents, tokenizer, tokens and counts."""

import filecmp
import math
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerFast

from corpora.errors import InputError
from corpora.io.files import digest_bytes
from corpora.io.spreadsheets import write_csv
from corpora.language.counting.counts import PACKAGED_WORDS, count_phrases
from corpora.ledger import Ledger, drop_table
from corpora.records import Corpus, Drop, Segment
from speechprobe.engine.progress import tracked
from speechprobe.runs.places import without_folders
from textprobe.checkpoints import COUNTS_FILE
from textprobe.training.packing import fit_tokenizer, pack
from textprobe.training.presets import EPOCHS, Preset

VALIDATION_SHARE = 0.02
MAX_EPOCHS = 100

_SPLITS = ("training", "validation")


class _Documents:
    """A corpus's documents, each on one side of the split."""

    def __init__(self, corpus: Corpus) -> None:
        self.ledger, lots = Ledger("read", "documents"), []
        for entry in corpus.entries():
            if isinstance(entry, Drop):
                self.ledger.drop(entry)
            else:
                lots.append(_lot(entry))
        self.ledger.kept = len(lots)
        self._corpus, self._last_held_out = corpus, _last_held_out(lots)

    def of(self, split: str, doing: str) -> Iterator[Segment]:
        for entry in tracked(self._corpus.entries(), doing, self.ledger.entered):
            if isinstance(entry, Segment) and split == _SPLITS[_lot(entry) <= self._last_held_out]:
                yield entry

    def texts(self, split: str, doing: str) -> Iterator[str]:
        return (document.text for document in self.of(split, doing))


def prepare_corpus(corpus: Corpus, preset: Preset, folder: Path) -> dict[str, Any]:
    """Write the tokenizer, tokens and counts. Returns the numbers of tokens and of steps."""
    data, documents = folder / "data", _Documents(corpus)
    tokenizer = fit_tokenizer(documents.texts("training", "Fitting the tokenizer"))
    tokens = {
        split: pack(documents.texts(split, f"Packing {split}"), tokenizer, data / f"{split}.bin")
        for split in _SPLITS
    }
    steps = _count_steps(preset, tokens)
    tokenizer.save_pretrained(data / "tokenizer")
    counts = count_phrases(documents.of("training", "Counting"), PACKAGED_WORDS)
    write_csv(counts.table, folder / COUNTS_FILE)
    write_csv(drop_table(without_folders([documents.ledger], [])), folder / "dropped.csv")
    return {"tokens": tokens, "steps": steps}


def is_packed_from(corpus: Corpus, folder: Path) -> bool:
    """Whether the corpus, wherever it is now, gives exactly the tokens that the folder holds."""
    data, documents = folder / "data", _Documents(corpus)
    tokenizer = PreTrainedTokenizerFast.from_pretrained(data / "tokenizer")
    with tempfile.TemporaryDirectory(dir=data) as scratch:
        for split in _SPLITS:
            again = Path(scratch, f"{split}.bin")
            pack(documents.texts(split, "Comparing the corpus"), tokenizer, again)
            if not filecmp.cmp(again, data / again.name, shallow=False):
                return False
    return True


def _lot(document: Segment) -> float:
    """From 0 to 1, by content, so that copies of a document fall on one side."""
    return int(digest_bytes(document.text.encode())[:12], 16) / 16**12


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
