"""Whisper from the hub or a local folder, through transformers."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from transformers import AutoTokenizer, WhisperFeatureExtractor

from corpora.errors import InputError
from corpora.io.clock import SAMPLE_RATE
from speechprobe.models.cross_attention import CrossAttention
from speechprobe.models.protocol import Config, Family, Hardware, Options
from speechprobe.models.weights import load_weights
from speechprobe.models.whisper_base import COMPONENTS, OPTIONS, WhisperBase

_MULTILINGUAL_VOCABULARY = 51_865


class Whisper(WhisperBase):
    family = Family("Whisper", COMPONENTS, True, OPTIONS)

    def __init__(self, path: Path, options: Options, hardware: Hardware) -> None:
        super().__init__(path, options, hardware)
        self._model = load_weights(path, hardware.device, options)
        config = self._model.config
        self.encoder, self.decoder = self._model.encoder, self._model.decoder
        self.encoder_blocks = list(self.encoder.layers)
        self.decoder_blocks = list(self.decoder.layers)
        for block in self.decoder.layers:
            attention = block.encoder_attn
            maps = [attention.q_proj, attention.k_proj, attention.v_proj, attention.out_proj]
            block.encoder_attn = CrossAttention(attention, maps, attention.num_heads)
        self.max_tokens = config.max_target_positions
        self._positions = self.encoder.embed_positions.weight.detach()
        self._features = WhisperFeatureExtractor(feature_size=config.num_mel_bins)
        self._tokenizer = AutoTokenizer.from_pretrained(path)

        self.is_multilingual = config.vocab_size >= _MULTILINGUAL_VOCABULARY
        self.special_tokens = {
            name: token for name, token in self._tokenizer.get_vocab().items() if name[:2] == "<|"
        }
        if not {"<|startoftranscript|>", "<|notimestamps|>"} <= self.special_tokens.keys():
            raise InputError(
                f"{path} has no Whisper tokenizer. Save the tokenizer beside the model."
            )

    @classmethod
    def recognises(cls, config: Config) -> bool:
        return config.get("model_type") == "whisper"

    def detokenize(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def tokenize(self, text: str) -> list[int]:
        encoded = self._tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return list(encoded["input_ids"])

    def log_mel(self, samples: NDArray[np.float32]) -> torch.Tensor:
        features = self._features(
            samples,
            sampling_rate=SAMPLE_RATE,
            max_length=len(samples),
            return_tensors="pt",
            device=str(self._model.device),
        )
        mel: torch.Tensor = features["input_features"][0]
        return mel

    def encode(self, mel: torch.Tensor) -> torch.Tensor:
        # The encoder takes exactly as many frames as it has positions.
        frames = self._model.encoder.config.max_source_positions = mel.shape[-1] // 2
        self.encoder.embed_positions = nn.Embedding.from_pretrained(self._positions[:frames])
        states: torch.Tensor = self.encoder(mel.to(self._model.device, self._model.dtype))[0]
        return states

    def decode(self, tokens: torch.Tensor, audio: torch.Tensor) -> None:
        self.decoder(input_ids=tokens, encoder_hidden_states=audio, use_cache=False)


MODEL = Whisper
