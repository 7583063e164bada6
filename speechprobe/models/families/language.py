"""Any causal language model, read at every layer in one pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence

from corpora.errors import UnusableError
from corpora.records import Drop
from speechprobe.models.protocol import (
    INPUT,
    Config,
    Family,
    Hardware,
    Model,
    Options,
    Passage,
    Reading,
    Shape,
    Size,
    View,
)
from textprobe.loading import is_causal_language_model, load_language_model
from textprobe.tokens import TokenizedText

TOKENS_PER_ROW = 32  # a batch holds `batch_size` rows of this length, or fewer longer ones
MAX_CONTEXT = 8_192


@dataclass(frozen=True)
class Row:
    """Tokens up to the last one needed, and the position of each target."""

    tokens: list[int]
    positions: dict[str, int]
    views: Sequence[View]


class LanguageModel(Model[Row]):
    family = Family("causal language model", ("text",), False, ("dtype", "last_layer_only"))

    def __init__(self, path: Path, options: Options, hardware: Hardware) -> None:
        self.network, self.tokenizer = load_language_model(
            *(path, hardware.device, options.dtype, options.untrained_seed),
            *(hardware.device_map, hardware.trust_remote_code),
        )
        self.batch_size = hardware.batch_size or (32 if hardware.device == "cpu" else 512)
        self._last_layer_only = options.last_layer_only
        self._config = self.network.config.get_text_config()
        self._context = context_of(self._config)

    @classmethod
    def recognises(cls, config: Config) -> bool:
        return is_causal_language_model(config)

    @classmethod
    def flops(
        cls, shape: Shape, options: Options, views: Sequence[View], seconds: float, tokens: float
    ) -> float:
        return shape.flops(tokens)

    @property
    def size(self) -> Size:
        """Without the output head, which no vector depends on."""
        return Size(self.network.num_parameters(), self._config.num_hidden_layers)

    def prepare(self, passage: Passage, views: Sequence[View]) -> Iterator[Row | Reading]:
        assert not self._last_layer_only or all(view.variant != INPUT for view in views)
        text = TokenizedText(self.tokenizer, passage.text)
        windows: dict[int, dict[str, int]] = defaultdict(dict)
        for target in passage.targets:
            try:
                position = text.position(target.char_start, target.char_end, target.focus)
            except UnusableError as error:
                yield from (Reading(v, target.id, Drop.because(target.id, error)) for v in views)
                continue
            start = text.window_start(position, self._context)
            windows[start][target.id] = position - start + text.prefix_length
        for start, positions in windows.items():
            tokens = text.ids[: text.prefix_length] + text.ids[start : start + self._context]
            yield Row(tokens[: max(positions.values()) + 1], positions, views)

    def batches(self, inputs: Sequence[Row]) -> Iterator[Sequence[Row]]:
        rows = sorted(inputs, key=lambda row: len(row.tokens))
        while rows:
            size = max(1, self.batch_size * TOKENS_PER_ROW // len(rows[-1].tokens))
            yield rows[-size:]
            del rows[-size:]

    @torch.inference_mode()
    def forward(self, batch: Sequence[Row]) -> list[Reading]:
        # Padding comes after every token that is read, where causal attention cannot see it.
        tokens = pad_sequence([torch.tensor(row.tokens) for row in batch], batch_first=True)
        tokens = tokens.to(self.network.device)
        output = self.network(
            input_ids=tokens,
            attention_mask=torch.ones_like(tokens),
            use_cache=False,
            output_hidden_states=not self._last_layer_only,
        )
        layers = [output.last_hidden_state] if self._last_layer_only else output.hidden_states
        targets = [(id, row.views) for row in batch for id in row.positions]
        rows = [number for number, row in enumerate(batch) for _ in row.positions]
        positions = [position for row in batch for position in row.positions.values()]
        vectors = torch.stack([states[rows, positions].float().cpu() for states in layers], dim=1)
        outputs = slice(0 if self._last_layer_only else 1, None)
        return [
            Reading(view, id, read[:1] if view.variant == INPUT else read[outputs])
            for (id, views), read in zip(targets, vectors.numpy(), strict=True)
            for view in views
        ]


def context_of(config: object) -> int:
    """The most tokens that the model is given at once."""
    return min(getattr(config, "max_position_embeddings", None) or MAX_CONTEXT, MAX_CONTEXT)


MODEL = LanguageModel
