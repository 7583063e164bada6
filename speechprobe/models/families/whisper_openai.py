"""Whisper from an OpenAI checkpoint, through openai-whisper."""

import pickle
from pathlib import Path
from typing import Any

import torch
from torch import nn

from corpora.errors import InputError
from speechprobe.models.precision import Linear, in_precision
from speechprobe.models.protocol import Config, Family, Options
from speechprobe.models.sources import OPENAI_TYPE
from speechprobe.models.whisper.base import COMPONENTS, OPTIONS, WhisperBase
from speechprobe.models.whisper.cross_attention import CrossAttention
from speechprobe.models.whisper.encoder import Block, Encoder

_FRESH_WEIGHT_SD = 0.02  # as transformers starts the same architecture


class OpenAIWhisper(WhisperBase):
    family = Family("Whisper from OpenAI's files", COMPONENTS, True, OPTIONS, bears_rounding=True)

    def load(self, path: Path, options: Options, device: str) -> Encoder:
        import whisper  # it takes seconds, which the other families need not pay

        try:
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
            model = whisper.Whisper(whisper.ModelDimensions(**checkpoint["dims"]))
            model.load_state_dict(checkpoint["model_state_dict"])
        except (pickle.UnpicklingError, EOFError, RuntimeError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} is not a whole openai-whisper checkpoint. Check the file."
            ) from error
        if options.untrained_seed is not None:
            _start_afresh(model, options.untrained_seed)
        in_precision(model, options.dtype, device)
        for module in model.modules():
            if isinstance(module, nn.LayerNorm):
                module.float()  # openai-whisper takes its norms in float32
        self.decoder: nn.Module = _WithoutHead(model.decoder)
        self.decoder_blocks = list(model.decoder.blocks)
        for block in model.decoder.blocks:
            attention = block.cross_attn
            block.cross_attn = CrossAttention(attention, _maps(attention), attention.n_head)
        self.max_tokens = model.dims.n_text_ctx
        self._tokenizer = whisper.tokenizer.get_tokenizer(
            model.is_multilingual, num_languages=model.num_languages
        )
        self.is_multilingual = model.is_multilingual
        self.special_tokens = self._tokenizer.special_tokens
        return _plain(model.encoder)

    @classmethod
    def recognises(cls, config: Config) -> bool:
        return config.get("model_type") == OPENAI_TYPE

    def detokenize(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens))

    def tokenize(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, disallowed_special=()))

    def decode(self, tokens: torch.Tensor, audio: torch.Tensor) -> None:
        self.decoder(tokens, audio)


class _WithoutHead(nn.Module):
    """The decoder up to its final norm. Its own forward pass ends in costly logits."""

    def __init__(self, decoder: Any) -> None:
        super().__init__()
        self.whole = decoder

    def forward(self, tokens: torch.Tensor, audio: torch.Tensor) -> torch.Tensor:
        decoder = self.whole
        states = decoder.token_embedding(tokens) + decoder.positional_embedding[: tokens.shape[1]]
        states = states.to(audio.dtype)
        for block in decoder.blocks:
            states = block(states, audio, mask=decoder.mask)
        normed: torch.Tensor = decoder.ln(states)
        return normed


def _maps(attention: Any) -> list[Linear]:
    return [attention.query, attention.key, attention.value, attention.out]


def _plain(encoder: Any) -> Encoder:
    blocks = [
        Block((block.attn_ln, block.mlp_ln), _maps(block.attn), block.mlp, block.attn.n_head)
        for block in encoder.blocks
    ]
    convolutions = encoder.conv1, encoder.conv2
    return Encoder(convolutions, encoder.positional_embedding, blocks, encoder.ln_post)


@torch.no_grad()
def _start_afresh(model: nn.Module, seed: int) -> None:
    """Reset every parameter. The encoder's sinusoids are a buffer, and stay."""
    generator = torch.Generator().manual_seed(seed)
    for module in model.modules():
        for name, weight in module.named_parameters(recurse=False):
            if name == "bias":
                weight.zero_()
            elif isinstance(module, nn.LayerNorm):
                weight.fill_(1)
            else:
                weight.normal_(0, _FRESH_WEIGHT_SD, generator=generator)


MODEL = OpenAIWhisper
