"""Matrix products in each precision, by the fastest kernel that the device has.

`bfloat16-mixed` rounds the inputs and the result of each linear map to bfloat16, and keeps states
and norms in float32. A CPU that lacks a half precision rounds at the same points and multiplies
in float32, so a run that moves there gives the same vectors.
"""

from functools import cache
from typing import TypeVar

import torch
from torch import nn
from torch.nn import functional

from speechprobe.models.protocol import MIXED

Network = TypeVar("Network", bound=nn.Module)


def fastest_dtype(device: str) -> str:
    """The precision that `auto` stands for in a speech model on this device."""
    if device.startswith("cuda"):
        return "float16"
    return MIXED if device == "cpu" and _cpu_multiplies(torch.bfloat16) else "float32"


def state_type(dtype: str) -> torch.dtype:
    """The type of a network's weights and states."""
    return torch.float32 if dtype == MIXED else getattr(torch, dtype)


def product_type(dtype: str) -> torch.dtype:
    return torch.bfloat16 if dtype == MIXED else getattr(torch, dtype)


def in_precision(network: Network, dtype: str, device: str) -> Network:
    """Move a network to a device, for inference in a precision. It can no longer be trained."""
    network.to(device, state_type(dtype)).eval().requires_grad_(False)
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, Linear(child, product_type(dtype)))
    return network


def linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """`torch.nn.functional.linear`, for tensors of one type and without gradients."""
    if not inputs.is_cpu:
        return functional.linear(inputs, weight, bias)
    if not _cpu_multiplies(inputs.dtype):
        wide_bias = None if bias is None else bias.float()
        return linear(inputs.float(), weight.float(), wide_bias).to(inputs.dtype)
    if not _has_onednn():
        return functional.linear(inputs, weight, bias)
    # For float32 torch itself calls MKL, which runs at half this speed on AMD's processors.
    dense = weight if weight.T.is_contiguous() else weight.contiguous()
    product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(inputs, dense, bias, "none", [], "")
    return product


class Linear(nn.Linear):
    """Stands in for `original`, with its weights, and takes its product in the type `products`."""

    rounded_weight: torch.Tensor
    rounded_bias: torch.Tensor | None

    def __init__(self, original: nn.Linear, products: torch.dtype) -> None:
        super().__init__(original.in_features, original.out_features, device="meta")
        self.weight, self.bias = original.weight, original.bias
        for name, exact in (("rounded_weight", self.weight), ("rounded_bias", self.bias)):
            rounded = None if exact is None else exact.detach().to(products)
            self.register_buffer(name, rounded, persistent=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rounded = inputs.to(self.rounded_weight.dtype)
        return linear(rounded, self.rounded_weight, self.rounded_bias).to(inputs.dtype)


@cache
def _has_onednn() -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return is_x86 and bool(torch.backends.mkldnn.is_available())


@cache
def _cpu_multiplies(dtype: torch.dtype) -> bool:
    """Whether the CPU has instructions for products of this type."""
    if dtype == torch.bfloat16:
        # oneDNN would emulate them on any AVX-512, and can be told not to use those that there are.
        has_them = _has_onednn() and torch.cpu._is_avx512_bf16_supported()
        return bool(has_them and torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return dtype == torch.float32
