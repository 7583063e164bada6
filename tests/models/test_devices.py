"""What only a GPU runs, tried without one."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from speechprobe.align.listening import Listener
from speechprobe.models.loading import prepare_torch
from speechprobe.models.protocol import MIXED, Hardware, Passage, Target, View, within_memory
from speechprobe.models.sources import ALIGNER_MODEL
from speechprobe.models.whisper import padding
from tests.support.builders import hub_folder, load_model

BOTH = [View("encoder"), View("decoder")]
CLIPS = [np.random.default_rng(0).normal(0, 0.1, size).astype("f") for size in (9_000, 16_000)]
PASSAGES = [
    Passage("Wake up.", (Target(str(number), 5, 7, 0.2, 0.4),), clip)
    for number, clip in enumerate(CLIPS)
]


class OneDevice(TorchDispatchMode):
    """The meta device takes a GPU's branches. This makes it as strict, and fakes its values."""

    def __torch_dispatch__(self, operation, _types, arguments=(), options=None):
        tensors = [leaf for leaf in tree_leaves((arguments, options)) if torch.is_tensor(leaf)]
        if any(tensor.is_meta for tensor in tensors):
            name = operation.overloadpacket.__name__
            if name in ("_local_scalar_dense", "is_nonzero", "item"):
                return False
            assert all(tensor.is_meta for tensor in tensors if tensor.dim()), name
            if any(part in name for part in ("mm", "conv", "linear", "attention", "layer_norm")):
                assert len({t.dtype for t in tensors if t.is_floating_point()}) == 1, name
        return operation(*arguments, **options or {})


@pytest.fixture
def meta(monkeypatch, tmp_path):
    monkeypatch.setattr(padding, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(torch.Tensor, "cpu", lambda self: torch.ones(self.shape, dtype=self.dtype))
    monkeypatch.setattr(padding, "_weights_digest", lambda _: "meta")
    monkeypatch.setattr(padding, "save_file", lambda _, path: path.touch())
    return "meta"


@pytest.mark.parametrize(("dtype", "window"), [("float16", "pad"), (MIXED, "fast")])
def test_whisper_keeps_to_its_device_and_types(small_whisper, meta, dtype, window):
    model = load_model(small_whisper, Hardware(meta), dtype=dtype, window=window)
    with OneDevice():
        readings = model.read(PASSAGES, BOTH)
    assert [(r.vectors.shape, r.vectors.dtype) for r in readings] == [((3, 16), np.float32)] * 4


@pytest.mark.online
def test_the_aligner_keeps_to_its_device_and_types(meta):
    listener = Listener(hub_folder(ALIGNER_MODEL), meta, "float16")
    with OneDevice():
        assert [len(scores.letters) for scores in listener.listen(CLIPS)] == [27, 49]


def test_whispers_branches_for_a_gpu_give_the_cpus_vectors(small_whisper, monkeypatch):
    model = load_model(small_whisper, Hardware("cpu", batch_size=2))
    expected = [reading.vectors for reading in model.read(PASSAGES, BOTH)]
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    found = [reading.vectors for reading in model.read(PASSAGES, BOTH)]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_no_attention_kernel_is_compiled_for_each_length():
    torch.backends.cuda.enable_cudnn_sdp(True)
    prepare_torch("cpu")
    assert not torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(
    "message",
    ["CUDA error: CUBLAS_STATUS_ALLOC_FAILED", "DefaultCPUAllocator: not enough memory: you tried"],
)
def test_any_librarys_lack_of_memory_halves_the_batch(message):
    def work():
        if network.batch_size > 3:
            raise RuntimeError(message)
        return network.batch_size

    network = SimpleNamespace(batch_size=8)
    assert within_memory(network, work, "") == 2
