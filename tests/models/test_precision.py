import pytest
import torch
from torch import nn

from speechprobe.models import precision
from speechprobe.models.precision import fastest_dtype, in_precision, linear
from speechprobe.models.protocol import MIXED


@pytest.fixture(params=["this CPU", "a plain CPU"])
def either_cpu(request, monkeypatch):
    if request.param == "a plain CPU":
        monkeypatch.setattr(precision, "_has_onednn", lambda: False)
        monkeypatch.setattr(precision, "_cpu_multiplies", lambda dtype: dtype == torch.float32)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("rows", [(5,), (2, 7), (0,)])
def test_a_product_is_rounded_once_on_any_cpu(either_cpu, dtype, rows):
    torch.manual_seed(0)
    inputs = torch.randn(*rows, 3, 64).to(dtype)[..., 1, :]  # neither of them is contiguous
    weight, bias = torch.randn(64, 24).to(dtype).T, torch.randn(24).to(dtype)
    exact = inputs.double() @ weight.double().T + bias.double()
    torch.testing.assert_close(linear(inputs, weight, bias), exact.to(dtype))


def test_mixed_precision_rounds_products_and_not_states(either_cpu):
    torch.manual_seed(0)
    first, norm, inputs = nn.Linear(32, 16), nn.LayerNorm(16), torch.randn(9, 32)
    rounded = [part.detach().bfloat16().double() for part in (inputs, first.weight, first.bias)]
    expected = norm(nn.functional.linear(*rounded).bfloat16().float())
    network = in_precision(nn.Sequential(first, norm), MIXED, "cpu")
    torch.testing.assert_close(network(inputs), expected)
    assert {weight.dtype for weight in network.parameters()} == {torch.float32}


@pytest.mark.parametrize(
    ("device", "has_bfloat16", "expected"),
    [
        ("cuda:1", False, "float16"),
        ("cpu", True, MIXED),
        ("cpu", False, "float32"),
        ("mps", True, "float32"),
    ],
)
def test_the_fastest_precision_follows_the_device(monkeypatch, device, has_bfloat16, expected):
    monkeypatch.setattr(precision, "_cpu_multiplies", lambda _: has_bfloat16)
    assert fastest_dtype(device) == expected


def test_bfloat16_is_emulated_where_onednn_may_not_use_it(monkeypatch):
    """As under ONEDNN_MAX_CPU_ISA=AVX2."""
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: False, raising=False)
    assert not precision._cpu_multiplies.__wrapped__(torch.bfloat16)
