"""Fitting the tokenizer, and packing documents into one stream of tokens for each split."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from corpora.errors import InputError
from corpora.io.files import replacing
from textprobe.training.presets import END_ID, SPECIAL_TOKENS, VOCABULARY

_PIECE_CHARACTERS = 10_000
_PIECES_AT_ONCE = 256


def fit_tokenizer(documents: Iterable[str]) -> PreTrainedTokenizerFast:
    """Byte-level BPE, so that no text is unknown."""
    start, pad, end = SPECIAL_TOKENS
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.TemplateProcessing(
        f"{end} $A", special_tokens=[(end, END_ID)]
    )
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=[start, pad, end],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator((piece for text in documents for piece in _pieces(text)), trainer)
    if (size := tokenizer.get_vocab_size()) < VOCABULARY:
        raise InputError(
            f"The corpus is too small: it gives {size:,} of the {VOCABULARY:,} token types. Use"
            " more text."
        )
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token=end, eos_token=end, pad_token=pad
    )


def pack(documents: Iterable[str], tokenizer: PreTrainedTokenizerFast, path: Path) -> int:
    """Writes the tokens as 16-bit integers, and returns how many there are."""
    pieces = (
        (index == 0, piece) for text in documents for index, piece in enumerate(_pieces(text))
    )
    backend = tokenizer.backend_tokenizer
    backend.encode_special_tokens = True  # "</s>" in a document is text
    with replacing(path) as scratch, scratch.open("wb") as stream:
        while batch := list(islice(pieces, _PIECES_AT_ONCE)):
            encoded = backend.encode_batch_fast(
                [piece for _, piece in batch], add_special_tokens=False
            )
            for (is_first, _), piece in zip(batch, encoded, strict=True):
                stream.write(np.array([END_ID] * is_first + piece.ids, dtype="<u2").tobytes())
        return stream.tell() // 2


def _pieces(text: str) -> Iterator[str]:
    """Cut before a space, as the tokenizer would anyway, so that long documents share cores."""
    start = 0
    while (cut := text.find(" ", start + _PIECE_CHARACTERS)) > 0:
        yield text[start:cut]
        start = cut
    yield text[start:]


class Sequences(torch.utils.data.Dataset[dict[str, torch.Tensor]]):
    """`count` evenly spaced sequences of a packed file, which stays on disk."""

    def __init__(self, path: Path, context: int, count: int) -> None:
        tokens = np.memmap(path, "<u2", "r")
        self._rows = tokens[: len(tokens) // context * context].reshape(-1, context)
        count = min(count, len(self._rows))
        self._chosen = np.arange(count) * len(self._rows) // count

    def __len__(self) -> int:
        return len(self._chosen)

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        tokens = torch.from_numpy(self._rows[self._chosen[index]].astype(np.int64))
        return {"input_ids": tokens, "labels": tokens}

    def predicted_tokens(self) -> NDArray[np.uint16]:
        return np.asarray(self._rows[self._chosen, 1:])


def unigram_loss(training: Path, validation: Sequences) -> float:
    """The loss of add-one token frequencies, on the tokens that the model is scored on."""
    tokens, counts = np.memmap(training, "<u2", "r"), np.ones(VOCABULARY)
    for chunk in np.array_split(tokens, 1 + len(tokens) // 10_000_000):
        counts += np.bincount(chunk, minlength=VOCABULARY)
    return float(-np.log(counts / counts.sum())[validation.predicted_tokens()].mean())
