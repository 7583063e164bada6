"""Any causal language model, read at every layer in one pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from corpora.errors import UnusableError
from corpora.passages import Passage, Reading, Size, View
from corpora.records import Drop
from textprobe.tokens import TokenizedText

TOKENS_PER_ROW = 32  # a batch holds `batch_size` rows of this length, or fewer longer ones
MAX_CONTEXT = 8_192


@dataclass(frozen=True)
class _Row:
    """Tokens up to the last one needed, and the position of each word to read."""

    tokens: list[int]
    positions: dict[str, int]


class TextReader:
    """`network` is the model without its output head."""

    def __init__(
        self, network: Any, tokenizer: Any, batch_size: int = 32, last_layer_only: bool = False
    ) -> None:
        self.network, self.tokenizer = network, tokenizer
        self.batch_size = batch_size
        self._last_layer_only = last_layer_only
        config = network.config.get_text_config()
        self._context = min(
            getattr(config, "max_position_embeddings", None) or MAX_CONTEXT, MAX_CONTEXT
        )

    @property
    def size(self) -> Size:
        """Without the output head, which no vector depends on."""
        return Size(
            self.network.num_parameters(), self.network.config.get_text_config().num_hidden_layers
        )

    def read(self, passages: Sequence[Passage], views: Sequence[View]) -> Iterator[Reading]:
        [view] = views
        rows: list[_Row] = []
        drops: list[Drop] = []
        for passage in passages:
            rows += self._rows(passage, drops)
        yield from (Reading(view, drop.id, drop) for drop in drops)
        rows.sort(key=lambda row: len(row.tokens))
        while rows:
            size = max(1, self.batch_size * TOKENS_PER_ROW // len(rows[-1].tokens))
            yield from self._read_batch(rows[-size:], view)
            del rows[-size:]

    def _rows(self, passage: Passage, drops: list[Drop]) -> Iterator[_Row]:
        text = TokenizedText(self.tokenizer, passage.text)
        windows: dict[int, dict[str, int]] = defaultdict(dict)
        for target in passage.targets:
            try:
                position = text.position(target)
            except UnusableError as error:
                drops.append(Drop.because(target.id, error))
                continue
            start = text.window_start(position, self._context)
            windows[start][target.id] = position - start + text.prefix_length
        for start, positions in windows.items():
            tokens = text.ids[: text.prefix_length] + text.ids[start : start + self._context]
            yield _Row(tokens[: max(positions.values()) + 1], positions)

    @torch.inference_mode()
    def _read_batch(self, rows: list[_Row], view: View) -> list[Reading]:
        # Padding comes after every token that is read, where causal attention cannot see it.
        tokens = pad_sequence([torch.tensor(row.tokens) for row in rows], batch_first=True)
        tokens = tokens.to(self.network.device)
        output = self.network(
            input_ids=tokens,
            attention_mask=torch.ones_like(tokens),
            use_cache=False,
            output_hidden_states=not self._last_layer_only,
        )
        layers = [output.last_hidden_state] if self._last_layer_only else output.hidden_states[1:]
        ids, numbers, positions = zip(
            *(
                (id, number, at)
                for number, row in enumerate(rows)
                for id, at in row.positions.items()
            ),
            strict=True,
        )
        picked = [states[list(numbers), list(positions)].float().cpu() for states in layers]
        vectors = torch.stack(picked, dim=1).numpy()
        return [Reading(view, id, own) for id, own in zip(ids, vectors, strict=True)]
