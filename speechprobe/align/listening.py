"""The aligner's forward passes: from samples to scores for letters and for parts of phones."""

import json
from collections.abc import Iterator
from math import ceil
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import nn
from torch.nn.utils import parametrize
from torchaudio.transforms import MelSpectrogram
from transformers import Wav2Vec2ForCTC

from corpora.io.clock import SAMPLE_RATE
from speechprobe.align import SOUND_WEIGHTS
from speechprobe.align.scores import (
    FRAME_SAMPLES,
    SOUND_COUNT,
    STEP_SAMPLES,
    STEPS_PER_FRAME,
    Samples,
    Scores,
)

STATE_LAYERS = (3, 8)  # early enough to know sounds, late enough to know words
CHUNK_SAMPLES = 24 * SAMPLE_RATE  # attention's cost is quadratic, so long audio goes in chunks
CONTEXT_SAMPLES = 75 * FRAME_SAMPLES

_STATE_WIDTH, _MEL_BINS, _NARROW, _WIDTH = 1536, 32, 48, 96
_MEL = MelSpectrogram(SAMPLE_RATE, 512, 256, STEP_SAMPLES, n_mels=_MEL_BINS, pad_mode="constant")


def spectrum(samples: NDArray[np.float32]) -> torch.Tensor:
    """(step, mel bin), with each window centred on the middle of its step."""
    power: torch.Tensor = _MEL(torch.from_numpy(samples[STEP_SAMPLES // 2 :])).T
    power = power[: len(samples) // STEP_SAMPLES]
    return (power / (power.mean() + 1e-12) + 1e-5).log() / 4 + 1


class SoundNetwork(nn.Module):
    """Tells which part of which phone each step is. It is not shown the transcript."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Sequential(
            nn.LayerNorm(_STATE_WIDTH, elementwise_affine=False),
            nn.Linear(_STATE_WIDTH, _NARROW * STEPS_PER_FRAME),
            nn.Dropout(0.15),
        )
        self.join = nn.Conv1d(_NARROW + _MEL_BINS, _WIDTH, 5, padding="same")
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.GELU(), nn.Conv1d(_WIDTH, _WIDTH, 3, padding="same", dilation=reach))
            for reach in (1, 2, 3)
        )
        self.head = nn.Sequential(nn.GELU(), nn.Linear(_WIDTH, SOUND_COUNT))

    def forward(self, states: torch.Tensor, spectrum: torch.Tensor) -> torch.Tensor:
        """(frame, feature) and (step, mel bin) to log-probabilities of (step, sound)."""
        narrow = self.narrow(states.float()).reshape(-1, _NARROW)
        narrow = narrow[torch.arange(len(spectrum)).clamp(max=len(narrow) - 1)]
        track = self.join(torch.cat([narrow, spectrum], dim=1).T)
        for block in self.blocks:
            track = track + block(track)
        scores: torch.Tensor = self.head(track.T)
        return scores.log_softmax(dim=1)


class Encoder:
    """wav2vec2, one clip at a time, because padding changes its output even with a mask."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        network: nn.Module = Wav2Vec2ForCTC.from_pretrained(folder, dtype=torch.float32)
        for module in network.modules():
            if parametrize.is_parametrized(module):  # or each pass would normalise this weight anew
                parametrize.remove_parametrizations(module, "weight")
        self.network = network.to(device).eval()
        self.vocabulary: dict[str, int] = json.loads((folder / "vocab.json").read_text("utf-8"))
        self.device = device

    @torch.no_grad()
    def __call__(self, samples: NDArray[np.float32]) -> tuple[torch.Tensor, torch.Tensor]:
        """Log-probabilities of (frame, token), and the states of `STATE_LAYERS` side by side."""
        wave = torch.from_numpy((samples - samples.mean()) / np.sqrt(samples.var() + 1e-7))
        output = self.network(wave[None].to(self.device), output_hidden_states=True)
        states = torch.cat([output.hidden_states[layer][0] for layer in STATE_LAYERS], dim=1)
        return output.logits[0].log_softmax(dim=1), states


def load_sound_network(device: str = "cpu") -> SoundNetwork:
    network = SoundNetwork()
    network.load_state_dict(load_file(SOUND_WEIGHTS))
    return network.to(device).eval()


@torch.no_grad()
def listen(encoder: Encoder, network: SoundNetwork, samples: Samples) -> Scores:
    """Only one chunk of the samples is asked for at a time."""
    steps = len(samples) // STEP_SAMPLES
    letters = np.empty((steps // STEPS_PER_FRAME, len(encoder.vocabulary)), np.float32)
    sounds, frames = np.empty((steps, SOUND_COUNT), np.float16), 0
    for start, stop in _chunks(len(samples)):
        lead = min(start, CONTEXT_SAMPLES)
        chunk = samples[start - lead : stop + CONTEXT_SAMPLES]
        tokens, states = encoder(chunk)
        parts = network(states, spectrum(chunk).to(states.device))
        first, end = lead // STEP_SAMPLES, (lead + stop - start) // STEP_SAMPLES
        sounds[start // STEP_SAMPLES : stop // STEP_SAMPLES] = parts[first:end].cpu().numpy()
        tokens = tokens[first // STEPS_PER_FRAME : end // STEPS_PER_FRAME]
        letters[frames : frames + len(tokens)] = tokens.cpu().numpy()
        frames += len(tokens)
    return Scores(letters[:frames], sounds, len(samples) / SAMPLE_RATE)


def _chunks(length: int) -> Iterator[tuple[int, int]]:
    """Stretches of about equal length that begin on a frame."""
    size = ceil(length / ceil(length / CHUNK_SAMPLES) / FRAME_SAMPLES) * FRAME_SAMPLES
    return ((start, min(start + size, length)) for start in range(0, length, size))
