"""Whisper, in either implementation: its decoder is teacher-forced, or left to transcribe."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from corpora.errors import UnusableError
from speechprobe.models.answers.protocol import Query, Scene, Transcript
from speechprobe.models.answers.speech import SpeechAnswerer
from speechprobe.models.answers.stages import Call, Stage, recording, states_of, wrapped
from speechprobe.models.frames import FRAME_SAMPLES, WINDOW_SAMPLES, Window
from speechprobe.models.precision import linear
from speechprobe.models.protocol import Hardware, Options, Target
from speechprobe.models.whisper.base import WhisperBase

_CLIPS_DECODED_AT_ONCE = 16  # each step reads the whole head, however few clips it serves

# The names of the decoder's parts in transformers, and then in openai-whisper.
_EMBEDDING = ("embed_tokens.weight", "token_embedding.weight")
_POSITIONS = ("embed_positions.weight", "positional_embedding")
_FINAL_NORM = ("layer_norm", "whole.ln")
_OF_TEXT = ("self_attn.k_proj", "self_attn.v_proj", ".attn.key", ".attn.value")
_OF_AUDIO = ("original.k_proj", "original.v_proj", "original.key", "original.value")


class WhisperAnswerer(SpeechAnswerer):
    hop = FRAME_SAMPLES

    def __init__(self, kind: Any, path: Path, options: Options, hardware: Hardware) -> None:
        self._model: WhisperBase = kind(path, options, hardware)
        model = self._model
        self.batch_size = model.batch_size
        self._decoded_at_once = hardware.batch_size or max(model.batch_size, _CLIPS_DECODED_AT_ONCE)
        weights, modules = dict(model.decoder.named_parameters()), model.decoder.named_modules()
        self._embedding, self._positions = (
            next(weight for name, weight in weights.items() if name.endswith(names)).detach()
            for names in (_EMBEDDING, _POSITIONS)
        )
        self._head = self._embedding.float()
        self._norm = next(module for name, module in modules if name in _FINAL_NORM)
        self._end = model.special_tokens["<|endoftext|>"]
        encoder, decoder = [*map(Stage, model.encoder_blocks)], [*map(Stage, model.decoder_blocks)]
        self.blocks = {"encoder": encoder, "decoder": decoder}
        self.stages = [Stage(model.encoder, "embed"), *encoder, Stage(model, "encode"), *decoder]

    def features(self, clips: Sequence[NDArray[np.float32]]) -> torch.Tensor:
        mel: torch.Tensor = self._model.spectrograms(clips, WINDOW_SAMPLES)
        return mel

    def count_frames(self, window: Window) -> int:
        return WINDOW_SAMPLES // FRAME_SAMPLES

    def opening(self, window: Window) -> list[int]:
        return self._model.prompt(window.passage.language)

    def tokens_through(self, window: Window, target: Target) -> tuple[list[int], int]:
        text, first = window.passage.text, window.text_before(target)
        parts = (text[first:end] for end in (target.char_start, target.char_end, len(text)))
        before, through, whole = (
            self._model.tokenize_text(part, window.passage.language) if part else []
            for part in (part.removesuffix(" ") for part in parts)  # a space goes with its word
        )
        if whole[: len(through)] != through or through[: len(before)] != before:
            raise UnusableError("word shares its token with other text")
        if len(self.opening(window) + through) > self._model.max_tokens:
            raise UnusableError("word comes after more tokens than the decoder takes")
        return through, len(through) - len(before)

    def choices(
        self, scene: Scene, inputs: torch.Tensor, queries: Sequence[Query]
    ) -> list[torch.Tensor]:
        return self._choices(scene, self._model.encode(inputs), queries)

    def spell(self, tokens: list[int]) -> str:
        return self._model.detokenize(tokens)

    def transcribe(self, scenes: Sequence[Scene]) -> Iterator[Transcript]:
        for first in range(0, len(scenes), self._decoded_at_once):
            batch = scenes[first : first + self._decoded_at_once]
            mel = self.features([scene.heard.samples for scene in batch])
            audio = torch.cat([*map(self._model.encode, mel.split(self.batch_size))])
            prompts = torch.tensor([scene.tokens[: scene.prompt] for scene in batch])
            said = self._decode_greedily(prompts.to(audio.device), audio)
            for scene, heard, tokens in zip(batch, audio, said, strict=True):
                text = self.spell([token for token in tokens if token != self._end]).strip()
                choices = self._choices(scene, heard[None], scene.queries)
                yield Transcript(text, tokens[-1] == self._end, choices)

    def _choices(
        self, scene: Scene, audio: torch.Tensor, queries: Sequence[Query]
    ) -> list[torch.Tensor]:
        tokens = torch.tensor([scene.tokens] * len(audio), device=audio.device)
        with recording([Stage(self._norm)]) as normed:
            self._model.decode(tokens, audio)
        places = [scene.predicting(query) for query in queries]
        states = normed[0][:, [position for place in places for position in place]]
        following = linear(states.float(), self._head).log_softmax(dim=-1)
        return list(following.split([*map(len, places)], dim=1))

    def _decode_greedily(self, prompts: torch.Tensor, audio: torch.Tensor) -> list[list[int]]:
        """Each clip's likeliest text token at each step, until it ends or the decoder is full."""
        said: list[list[int]] = [[] for _ in audio]
        rows, tokens = torch.arange(len(audio)), prompts[:, 0]
        cache: dict[str, torch.Tensor] = {}  # keys and values, by the name of their projection

        def remember(name: str, project: Call, states: torch.Tensor) -> torch.Tensor:
            if name not in cache:
                cache[name] = project(states)
            elif name.endswith(_OF_TEXT):
                cache[name] = torch.cat([cache[name], project(states)], dim=1)
            return cache[name]

        with ExitStack() as wrappers:
            for name, module in self._model.decoder.named_modules():
                if name.endswith(_OF_TEXT + _OF_AUDIO):
                    wrappers.enter_context(wrapped(Stage(module), partial(remember, name)))
            for position in range(self._model.max_tokens):
                states = self._step(tokens, position, audio)
                if position + 1 < prompts.shape[1]:
                    tokens = prompts[:, position + 1]
                    continue
                tokens = linear(states.float(), self._head[: self._end + 1]).argmax(dim=-1)
                for row, token in zip(rows.tolist(), tokens.tolist(), strict=True):
                    said[row].append(token)
                if not (goes_on := tokens != self._end).any():
                    break
                if not goes_on.all():
                    rows, tokens, audio = rows[goes_on.cpu()], tokens[goes_on], audio[goes_on]
                    cache.update({name: values[goes_on] for name, values in cache.items()})
        return said

    def _step(self, tokens: torch.Tensor, position: int, audio: torch.Tensor) -> torch.Tensor:
        """The decoder's last states for one token of each clip, which needs no mask."""
        states = (self._embedding[tokens] + self._positions[position])[:, None].to(audio.dtype)
        for block in self._model.decoder_blocks:
            heard = {"xa" if _is_openais(block) else "encoder_hidden_states": audio}
            states = states_of(block(states, **heard))
        normed: torch.Tensor = self._norm(states[:, 0])
        return normed


def _is_openais(block: nn.Module) -> bool:
    return hasattr(block, "cross_attn")
