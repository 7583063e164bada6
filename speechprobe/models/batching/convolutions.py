"""Stand-ins for the convolutions of wav2vec2 and its kin, which ignore padding and are quicker."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from speechprobe.models.precision import linear

_TILE_FRAMES = 32  # on a CPU, a tile that stays in the cache takes half the time


class FrontEnd(nn.Module):
    """The convolutions over the waveform, as matrix products in the type `products`."""

    def __init__(self, layers: Sequence[Any], products: torch.dtype) -> None:
        super().__init__()
        self.conv_layers: Any = nn.ModuleList(layers)
        self.products = products
        self.maps = nn.ModuleList(_Product(layer.conv, products) for layer in layers[1:])
        self.hop = math.prod(layer.conv.stride[0] for layer in layers)
        self.reach = 1  # the samples that one frame is made from
        for layer in reversed(layers):
            self.reach = (self.reach - 1) * layer.conv.stride[0] + layer.conv.kernel_size[0]

    def forward(self, waves: torch.Tensor, lengths: torch.Tensor | None = None) -> torch.Tensor:
        """(clip, sample) to (clip, channel, frame). `lengths` leave out each clip's padding."""
        waves = waves.float()
        weight, bias = self._first_map(waves, lengths)
        step = _TILE_FRAMES * self.hop if waves.is_cpu else waves.shape[1]
        tiles = [
            self._convolve(waves[:, start : start + step + self.reach - 1], weight, bias)
            for start in range(0, waves.shape[1] - self.reach + 1, step)
        ]
        return torch.cat(tiles, dim=1).to(self.conv_layers[0].conv.weight.dtype).mT

    def _convolve(
        self, waves: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor
    ) -> torch.Tensor:
        first, *others = self.conv_layers
        states = torch.baddbmm(bias, _windows(waves[:, :, None], first.conv), weight)
        states = self._activate(states, first)
        for layer, product in zip(others, self.maps, strict=True):
            states = self._activate(product(_windows(states, layer.conv)), layer)
        return states

    def _activate(self, states: torch.Tensor, layer: Any) -> torch.Tensor:
        if isinstance(norm := getattr(layer, "layer_norm", None), nn.LayerNorm):
            states = norm(states.to(norm.weight.dtype))
        activated: torch.Tensor = layer.activation(states)
        return activated.to(self.products)

    def _first_map(
        self, waves: torch.Tensor, lengths: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each clip's weights and bias for the first convolution, with any norm over time in them.

        A convolution is linear, so its mean and variance follow from those of its windows.
        """
        layer = self.conv_layers[0]
        weight, norm = layer.conv.weight[:, 0].T.float(), getattr(layer, "layer_norm", None)
        if not isinstance(norm, nn.GroupNorm):
            bias = weight.new_zeros(1) if layer.conv.bias is None else layer.conv.bias.float()
            return weight.expand(len(waves), -1, -1), bias

        def precise(values: torch.Tensor) -> torch.Tensor:
            """A high-pass filter's variance is a small difference of large sums."""
            return (values.cpu() if values.is_mps else values).double()

        windows = _windows(precise(waves)[:, :, None], layer.conv)
        ends = torch.arange(windows.shape[1], device=waves.device) * layer.conv.stride[0]
        is_real = ends + len(weight) <= (waves.shape[1] if lengths is None else lengths[:, None])
        shares = precise(is_real / 1).reshape(-1, 1, windows.shape[1])
        shares /= shares.sum(dim=2, keepdim=True)
        mean, taps = shares @ windows, precise(weight)
        covariance = (windows.mT * shares) @ windows - mean.mT * mean
        variance = (covariance @ taps * taps).sum(dim=1, keepdim=True)
        scaled = taps * precise(norm.weight) * (variance + norm.eps).rsqrt()
        return scaled.to(weight), (precise(norm.bias) - mean @ scaled).to(weight)


class PositionalConvolution(nn.Module):
    """A grouped convolution over frames, which reads a clip's padding as zeros."""

    def __init__(self, original: nn.Conv1d) -> None:
        super().__init__()
        weight = original.weight.detach()[:, :, None]  # any weight norm is applied once, here
        self.weight = nn.Parameter(weight.contiguous(memory_format=torch.channels_last), False)
        self.bias, self.groups, self.margin = original.bias, original.groups, original.padding[0]

    def forward(self, states: torch.Tensor, is_real: torch.Tensor | None = None) -> torch.Tensor:
        """`states` is (clip, channel, frame), and `is_real` is (clip, frame)."""
        states = states.mT if is_real is None else states.mT * is_real[:, :, None]
        padded = functional.pad(states, (0, 0, int(self.margin), int(self.margin)))
        image = padded[:, None].permute(0, 3, 1, 2)
        return functional.conv2d(image, self.weight, self.bias, groups=self.groups)[:, :, 0]


class _Product(nn.Module):
    """A convolution's weights, as a linear map of its windows."""

    weight: torch.Tensor
    bias: torch.Tensor | None

    def __init__(self, original: nn.Conv1d, dtype: torch.dtype) -> None:
        super().__init__()
        self.register_buffer("weight", original.weight.mT.flatten(1).to(dtype))
        self.register_buffer("bias", None if original.bias is None else original.bias.to(dtype))

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return linear(windows, self.weight, self.bias)


def _windows(states: torch.Tensor, convolution: nn.Conv1d) -> torch.Tensor:
    """(clip, time, channel) to what the convolution sees at each place, in one row."""
    size, stride = (states.shape[2] * n[0] for n in (convolution.kernel_size, convolution.stride))
    return states.flatten(1).unfold(1, size, stride).contiguous()
