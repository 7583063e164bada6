"""Whisper's encoder at a word's frames, and its decoder at the word's last token."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from corpora.io.clock import SAMPLE_RATE
from corpora.language.words import WORD
from corpora.passages import Passage, Reading, Size, Target, View
from corpora.records import Drop
from speechprobe.models.frames import WINDOW_SAMPLES
from speechprobe.models.hooks import pooling
from speechprobe.models.windows import Window, split_into_windows

FRAME_SAMPLES = 320
_TRIM_MARGIN = SAMPLE_RATE // 10


class WhisperNetwork(Protocol):
    """What differs between the transformers and openai-whisper versions of the same model."""

    encoder: nn.Module
    decoder: nn.Module
    encoder_blocks: list[nn.Module]
    decoder_blocks: list[nn.Module]
    prompt: list[int]  # start, language and task if multilingual, no timestamps
    max_tokens: int

    def tokenize(self, text: str) -> list[int]: ...

    def log_mel(self, samples: NDArray[np.float32]) -> torch.Tensor: ...

    def encode(self, mel: torch.Tensor) -> torch.Tensor: ...

    def decode(self, tokens: torch.Tensor, audio: torch.Tensor) -> None: ...


class WhisperReader:
    def __init__(
        self,
        network: WhisperNetwork,
        window: Literal["pad", "trim"] = "pad",
        decoder_input: Literal["full", "bare"] = "full",
        batch_size: int = 1,
    ) -> None:
        self.network = network
        self.batch_size = batch_size
        self._trims = window == "trim"
        self._is_bare = decoder_input == "bare"
        self._prompt = [network.prompt[0], network.prompt[-1]] if self._is_bare else network.prompt

    @property
    def size(self) -> Size:
        stacks = (self.network.encoder, self.network.decoder)
        parameters = sum(weight.numel() for stack in stacks for weight in stack.parameters())
        return Size(parameters, len(self.network.encoder_blocks))

    def read(self, passages: Sequence[Passage], views: Sequence[View]) -> Iterator[Reading]:
        # Only windows of one length share a batch, so no clip's padding depends on another's.
        by_length = defaultdict(list)
        for passage in passages:
            for window in split_into_windows(passage, FRAME_SAMPLES):
                by_length[self._padded_length(window)].append(window)
        for length, windows in by_length.items():
            for first in range(0, len(windows), self.batch_size):
                yield from self._read_batch(windows[first : first + self.batch_size], length, views)

    def _padded_length(self, window: Window) -> int:
        seconds = -(-(len(window.samples) + _TRIM_MARGIN) // SAMPLE_RATE)
        return min(seconds * SAMPLE_RATE, WINDOW_SAMPLES) if self._trims else WINDOW_SAMPLES

    @torch.inference_mode()
    def _read_batch(
        self, windows: list[Window], length: int, views: Sequence[View]
    ) -> list[Reading]:
        network = self.network
        # One clip at a time: the spectrogram is clamped by the maximum of all that it is given.
        clips = [np.pad(window.samples, (0, length - len(window.samples))) for window in windows]
        mel = torch.stack([network.log_mel(clip) for clip in clips])
        labels, places = [], []
        for view in (view for view in views if view.component == "encoder"):
            for row, window in enumerate(windows):
                for target in window.targets:
                    frames = window.frames(
                        target, view.variant, FRAME_SAMPLES, length // FRAME_SAMPLES
                    )
                    labels.append((view, target.id))
                    places.append((row, frames))
        with pooling(network.encoder, network.encoder_blocks, places) as pool:
            audio = network.encode(mel)
        readings = [Reading(*label, v) for label, v in zip(labels, pool.vectors(), strict=True)]
        if View("decoder") in views:
            readings += self._read_decoder(windows, audio)
        return readings

    def _read_decoder(self, windows: list[Window], audio: torch.Tensor) -> Iterator[Reading]:
        view = View("decoder")
        rows: list[tuple[int, list[int]]] = []
        ids, places = [], []
        for index, window in enumerate(windows):
            # Attention is causal, so the row of a later word serves the earlier ones too.
            for target in sorted(window.targets, key=lambda target: -target.char_end):
                tokens = self._tokens_through(window, target)
                if tokens is None:
                    yield Reading(
                        view, target.id, Drop(target.id, "word shares its token with other text")
                    )
                    continue
                if not rows or rows[-1][0] != index or rows[-1][1][: len(tokens)] != tokens:
                    rows.append((index, tokens))
                ids.append(target.id)
                places.append((len(rows) - 1, range(len(tokens) - 1, len(tokens))))
        if not rows:
            return
        batch = nn.utils.rnn.pad_sequence([torch.tensor(tokens) for _, tokens in rows], True)
        with pooling(self.network.decoder, self.network.decoder_blocks, places) as pool:
            self.network.decode(batch.to(audio.device), audio[[index for index, _ in rows]])
        yield from (Reading(view, id, v) for id, v in zip(ids, pool.vectors(), strict=True))

    def _tokens_through(self, window: Window, target: Target) -> list[int] | None:
        """The prompt and transcript up to the word's end, or None if no token ends there."""
        text, start = window.passage.text, window.text_before(target)
        through, whole = (self._tokenize(text[start:end]) for end in (target.char_end, len(text)))
        if whole[: len(through)] != through:
            return None
        return self._prompt + through[-(self.network.max_tokens - len(self._prompt)) :]

    def _tokenize(self, text: str) -> list[int]:
        return self.network.tokenize(
            " " + (" ".join(WORD.findall(text)).lower() if self._is_bare else text)
        )
