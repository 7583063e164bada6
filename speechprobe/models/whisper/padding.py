"""The fast window: the encoder computes a clip's frames, and estimates those of its padding.

Whisper attends to its padding, and uses some of those frames as scratch space, so they cannot be
left out. But they are much alike after any clip. Their mean keys and values over a few packaged
clips are stored, with the covariance of their departures from that mean. A pass computes the clip,
a second of padding, and a few landmark frames further on. In each layer, every other frame departs
from its mean by its regression on the landmarks' departures. So the estimate follows the clip's
level, length and voice, with no model of any of them.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
import xxhash
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch.nn import functional

from corpora.io.contents import file_digest
from corpora.io.files import digest, replacing
from speechprobe.models.frames import FRAME_SAMPLES, FRAMES_PER_SECOND, WINDOW_SAMPLES
from speechprobe.models.precision import linear, product_type
from speechprobe.models.whisper.encoder import Encoder
from speechprobe.models.whisper.spectrograms import Spectrograms

CLIPS_FILE = Path(__file__).with_name("clips.safetensors")
CLIPS, CLIP_SECONDS = 8, 2
LANDMARKS = 20
ALL_FRAMES = WINDOW_SAMPLES // FRAME_SAMPLES

_VERSION = 1  # of what is stored
_MARGIN = FRAMES_PER_SECOND  # the padding just after a clip depends on it the most
_STEP = FRAMES_PER_SECOND // 2  # lengths are rounded up, so that clips can share a batch
_FIRST_STORED = CLIP_SECONDS * FRAMES_PER_SECOND + _MARGIN
_MOST_COMPUTED = ALL_FRAMES - 2 * FRAMES_PER_SECOND  # beyond this there is nothing to save
_GRID = 4  # every fourth frame can be a landmark
_FIRST_GAP = 20  # the scale, in frames, on which the gaps between landmarks begin to widen
_LONG = 2 * _FIRST_STORED
_RIDGE, _USUAL_RANGE, _MOST_WEIGHT = 0.01, 2, 1.5


def computed_frames(samples: int) -> int:
    """How many frames in a row the fast window computes for a clip."""
    steps = -(-(samples + _MARGIN * FRAME_SAMPLES) // (_STEP * FRAME_SAMPLES))
    frames = max(steps * _STEP, _FIRST_STORED)
    return frames if frames <= _MOST_COMPUTED else ALL_FRAMES


def landmarks_after(frames: int) -> list[int]:
    """Close together after the computed frames, and ever further apart."""
    reach = ALL_FRAMES - 2 * _GRID - frames
    places = frames - _FIRST_GAP + np.geomspace(_FIRST_GAP + _GRID, _FIRST_GAP + reach, LANDMARKS)
    return sorted({int(place - (place - _FIRST_STORED) % _GRID) for place in places})


@dataclass(frozen=True)
class StoredPadding:
    """For each block's keys and values, and last for the encoder's output, from 3 s onwards."""

    means: list[torch.Tensor]  # (frame, dimension)
    covariances: list[torch.Tensor]  # (possible landmark, frame), averaged over dimensions

    @classmethod
    def of(cls, encoder: Encoder, spectrograms: Spectrograms, dtype: str) -> Self:
        """From the user's cache, where the encoder's very weights name it, or else measured."""
        name = digest(_VERSION, file_digest(CLIPS_FILE), _weights_digest(encoder), dtype)
        path = user_cache_path("speechprobe") / "padding" / f"{name}.safetensors"
        sites = range(len(encoder.blocks) + 1)
        try:
            stored = load_file(path, str(encoder.positions.device))
        except (FileNotFoundError, SafetensorError):
            stored = _measure(encoder, spectrograms, dtype)
            with replacing(path) as scratch:
                save_file(stored, scratch)
        return cls(
            *([stored[f"{part} {site}"] for site in sites] for part in ("mean", "covariance"))
        )

    def encode(self, encoder: Encoder, mel: torch.Tensor) -> torch.Tensor:
        """The output at all 1,500 frames, given a spectrogram as long as `computed_frames`."""
        count, device = mel.shape[-1] // 2, mel.device
        places = torch.tensor([*range(count), *landmarks_after(count)], device=device)
        # The frame at the edge sees the convolutions' zeros. The one before is any padding's.
        frames = encoder.convolve(functional.pad(mel, (0, 2), "replicate"))
        states = frames[:, places.clamp(max=count - 1)] + encoder.positions[places]
        completions = [
            partial(_complete, mean, covariance, count, places[count:] - _FIRST_STORED)
            for mean, covariance in zip(self.means, self.covariances, strict=True)
        ]
        # After a long clip the scratch frames are new ones, and the decoder seizes on any frame
        # that is pushed towards them.
        if count > _LONG:
            completions[-1] = partial(completions[-1], most_weight=_MOST_WEIGHT)
        output: torch.Tensor = encoder(states, completions)
        return output


def _complete(
    mean: torch.Tensor,
    covariance: torch.Tensor,
    count: int,
    landmarks: torch.Tensor,
    computed: torch.Tensor,
    most_weight: float = np.inf,
) -> torch.Tensor:
    """All frames, from the first `count` and the landmarks, whose places are those in `mean`."""
    departures = computed[:, count:].float() - mean[landmarks]
    with_all = covariance[landmarks // _GRID]
    among = with_all[:, landmarks]
    # A landmark that this clip uses as scratch space departs far more than the others, and says
    # nothing of its neighbours. So what is beyond the usual range counts as noise.
    usual = among.diagonal() + torch.finfo().tiny
    ratios = departures.square().mean(dim=-1) / usual
    excess = (ratios / ratios.median(dim=-1, keepdim=True).values).nan_to_num() - _USUAL_RANGE
    noise = torch.diag_embed(usual * (_RIDGE + excess.clamp(min=0)))
    first = count - _FIRST_STORED
    weights = torch.linalg.solve_ex(among + noise, with_all[None, :, first:]).result.mT
    # A frame that was scratch space in only some stored clips varies so much that chance gives it
    # large weights, which would magnify a long clip's large departures. It stays near its mean.
    explained = (weights * with_all[:, first:].T).sum(dim=-1, keepdim=True)
    typical = explained.median(dim=1, keepdim=True).values + torch.finfo().tiny
    too_heavy = (weights.abs().sum(dim=-1, keepdim=True) / most_weight).clamp(min=1)
    weights /= (explained / (_USUAL_RANGE * typical)).clamp(min=1) * too_heavy.square()
    whole = computed.new_empty(len(computed), ALL_FRAMES, computed.shape[-1])
    whole[:, count:] = (weights @ departures).add_(mean[first:])
    whole[:, :count], whole[:, landmarks + _FIRST_STORED] = computed[:, :count], computed[:, count:]
    return whole


@torch.inference_mode()
def _measure(encoder: Encoder, spectrograms: Spectrograms, dtype: str) -> dict[str, torch.Tensor]:
    """One clip at a time, by Welford's running sums, so that it needs little memory."""
    sites = range(len(encoder.blocks) + 1)
    means: dict[int, torch.Tensor] = {}
    products = [torch.tensor(0.0) for _ in sites]

    def note(site: int, seen: int, offered: torch.Tensor) -> torch.Tensor:
        padding = offered[0, _FIRST_STORED:].float()
        departures = padding - means.setdefault(site, padding)
        means[site] = means[site] + departures / (seen + 1)
        products[site] = products[site] + seen / (seen + 1) * linear(
            departures[::_GRID], departures
        )
        return offered

    for seen, clip in enumerate(load_file(CLIPS_FILE)["samples"].float().numpy()):
        states = encoder.embed(spectrograms([clip], WINDOW_SAMPLES))
        encoder(states, [partial(note, site, seen) for site in sites])
    return {f"mean {site}": means[site].to(product_type(dtype)) for site in sites} | {
        f"covariance {site}": products[site] / (CLIPS * means[site].shape[1]) for site in sites
    }


def _weights_digest(encoder: Encoder) -> str:
    running = xxhash.xxh3_128()
    for weight in encoder.state_dict().values():
        running.update(weight.cpu().contiguous().view(torch.uint8).numpy().data)
    return running.hexdigest()
