"""From CTC spikes to word boundaries.

A small network scores each 10 ms step near a word's first and last spike as that edge of
the word. It sees wav2vec2's states, the spectrum, the distance to the spikes on both sides and
the letters that meet there, and never which word it is. `scripts/fit_boundaries.py` fits it.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import nn
from torchaudio.transforms import MelSpectrogram

from corpora.io.clock import SAMPLE_RATE
from speechprobe.align import BOUNDARY_WEIGHTS
from speechprobe.align.ctc import FRAME_SAMPLES, CtcPath

STEP_SAMPLES = 160
STEP_SECONDS = STEP_SAMPLES / SAMPLE_RATE
STEPS_PER_FRAME = FRAME_SAMPLES // STEP_SAMPLES
INWARD_STEPS, OUTWARD_STEPS = 8, 40  # how far an edge may lie from its spike
SHORTEST_PAUSE = 0.03
SHORTEST_WORD = 0.02

_CANDIDATES = INWARD_STEPS + OUTWARD_STEPS
_FAR = 32  # a neighbour further off than this tells nothing more
_LETTERS, _STATE_WIDTH, _MEL_BINS, _NARROW, _WIDTH = 32, 1536, 20, 16, 48
_NO_LETTER = 0


@dataclass(frozen=True)
class Edges:
    """The network's input for one clip. Edges alternate: start, end, start, end."""

    states: torch.Tensor  # (frame, feature)
    spectrum: torch.Tensor  # (step, mel bin)
    steps: torch.Tensor  # (edge, candidate), running outward from the word
    room: torch.Tensor  # (edge, candidate): steps left before the neighbouring word's spike
    letters: torch.Tensor  # (edge, 3): the word's outer two letters and its neighbour's


def describe_edges(path: CtcPath, samples: NDArray[np.float32]) -> Edges:
    mel = MelSpectrogram(SAMPLE_RATE, n_fft=400, hop_length=STEP_SAMPLES, n_mels=_MEL_BINS)
    power = mel(torch.from_numpy(samples)).T
    spectrum = (power / (power.mean() + 1e-12) + 1e-5).log() / 4 + 1

    outward = torch.arange(-INWARD_STEPS, OUTWARD_STEPS)
    steps, room, letters = [], [], []
    for index, word in enumerate(path.words):
        before = path.words[index - 1] if index else None
        after = path.words[index + 1] if index + 1 < len(path.words) else None
        gap_before = word.first_frame - before.end_frame if before else 2 * _FAR
        gap_after = after.first_frame - word.end_frame if after else 2 * _FAR
        steps += [word.first_frame * STEPS_PER_FRAME - outward]
        steps += [word.end_frame * STEPS_PER_FRAME + outward]
        room += [gap * STEPS_PER_FRAME - outward for gap in (gap_before, gap_after)]
        padded = (_NO_LETTER, *word.letters, _NO_LETTER)
        letters += [(padded[1], padded[2], before.letters[-1] if before else _NO_LETTER)]
        letters += [(padded[-2], padded[-3], after.letters[0] if after else _NO_LETTER)]
    return Edges(
        path.states, spectrum, torch.stack(steps), torch.stack(room), torch.tensor(letters)
    )


class BoundaryNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Sequential(
            nn.LayerNorm(_STATE_WIDTH, elementwise_affine=False),
            nn.Dropout(0.3),
            nn.Linear(_STATE_WIDTH, _NARROW * STEPS_PER_FRAME),
        )
        self.track = nn.Sequential(
            nn.Conv1d(_NARROW + _MEL_BINS, _WIDTH, 5, padding="same"),
            nn.GELU(),
            nn.Conv1d(_WIDTH, _WIDTH, 5, padding="same", dilation=2),
        )
        # Starts and ends have their own rows in each table.
        self.distance = nn.Embedding(2 * _CANDIDATES, _WIDTH)
        self.room = nn.Embedding(2 * (INWARD_STEPS + _FAR + 1), _WIDTH)
        self.letters = nn.Embedding(2 * 3 * _LETTERS, _WIDTH)
        self.head = nn.Sequential(
            nn.GELU(), nn.Linear(_WIDTH, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, 1)
        )
        for table in (self.distance, self.room, self.letters):
            nn.init.normal_(table.weight, std=0.05)

    def forward(self, edges: Edges) -> torch.Tensor:
        """Log-probabilities over each edge's candidates."""
        sounds = self.narrow(edges.states.float()).reshape(-1, _NARROW)
        length = len(edges.spectrum)
        sounds = sounds[torch.arange(length).clamp(max=len(sounds) - 1)]
        track = self.track(torch.cat([sounds, edges.spectrum], dim=1).T).T

        side = (torch.arange(len(edges.steps)) % 2)[:, None]
        room = edges.room.clamp(-INWARD_STEPS, _FAR) + INWARD_STEPS
        letters = edges.letters + _LETTERS * torch.arange(3)
        features = (
            track[edges.steps.clamp(0, length - 1)]
            + self.distance(2 * torch.arange(_CANDIDATES) + side)
            + self.room(2 * room + side)
            + self.letters(2 * letters + side).sum(dim=1, keepdim=True)
        )
        impossible = (edges.steps < 0) | (edges.steps >= length) | (edges.room < -INWARD_STEPS)
        scores: torch.Tensor = self.head(features).squeeze(2)
        return scores.masked_fill(impossible, -1e4).log_softmax(dim=1)


def load_network() -> BoundaryNetwork:
    network = BoundaryNetwork()
    network.load_state_dict(load_file(BOUNDARY_WEIGHTS))
    return network.eval()


@torch.no_grad()
def place_boundaries(
    network: BoundaryNetwork, edges: Edges, duration: float
) -> NDArray[np.float64]:
    """Start and end of each word in seconds: the median of each edge's distribution."""
    probability = network(edges).exp()
    cumulative = probability.cumsum(dim=1)
    median = (cumulative < 0.5).sum(dim=1, keepdim=True)
    # Interpolating inside the step keeps a time steady when two steps are about as likely.
    overshoot = (cumulative.gather(1, median) - 0.5) / probability.gather(1, median)
    outward = edges.steps[:, 1:2] - edges.steps[:, :1]
    steps = edges.steps.gather(1, median) + outward * (0.5 - overshoot)
    return put_in_order(steps.double().numpy().reshape(-1, 2) * STEP_SECONDS, duration)


def put_in_order(times: NDArray[np.float64], duration: float) -> NDArray[np.float64]:
    """Make words that nearly touch share a boundary, and leave none empty, crossed or outside."""
    times = times.copy()
    touching = times[1:, 0] - times[:-1, 1] < SHORTEST_PAUSE
    shared = (times[1:, 0] + times[:-1, 1])[touching] / 2
    times[:-1, 1][touching] = times[1:, 0][touching] = shared
    # In whole milliseconds, less the time that earlier words must take, edges may only rise.
    reserved = (np.arange(times.size) + 1) // 2 * round(SHORTEST_WORD * 1000)
    slack = np.maximum.accumulate(np.round(times.ravel() * 1000) - reserved)
    slack = slack.clip(0, np.floor(duration * 1000) - reserved[-1])
    return np.asarray((slack + reserved).reshape(-1, 2) / 1000)
