"""A batch against the network as transformers runs it, one clip at a time."""

from copy import deepcopy

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from speechprobe.models.batching.padding import (
    SAMPLES_PER_ROW,
    Batcher,
    batches_by_length,
    extract_features,
)
from speechprobe.models.precision import in_precision
from speechprobe.models.protocol import INPUT, MIXED, Hardware, Passage, Target, View
from tests.support.builders import load_model

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
LAYER_NORMS = {"do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_bias": True}


def small_network(family, **options):
    """With no bias at zero and no scale at one, where a mistake could hide."""
    if family != "Wav2Vec2Bert":
        options["conv_dim"] = (8,) * 7
    config = getattr(transformers, f"{family}Config")(**SIZES, intermediate_size=16, **options)
    torch.manual_seed(0)
    network = transformers.AutoModel.from_config(config).eval().requires_grad_(False)
    for parameter in network.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    return network


def clips():
    rng = np.random.default_rng(0)
    shapes = (11_011, 1.0), (720, 0.1), (6_160, 1e-2)
    return [(level * rng.normal(0.3, 1, size)).astype(np.float32) for size, level in shapes]


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("Wav2Vec2", {}),
        ("Wav2Vec2", {"conv_bias": True, "num_conv_pos_embeddings": 15}),
        ("Wav2Vec2", LAYER_NORMS),
        ("Hubert", {"conv_pos_batch_norm": True}),
        ("WavLM", {"conv_stride": (5, 2, 2, 2, 2, 2, 1)}),
        ("WavLM", LAYER_NORMS),
        ("Data2VecAudio", {}),
        ("Wav2Vec2Bert", {}),
        ("Wav2Vec2Bert", {"position_embeddings_type": "relative", "max_source_positions": 50}),
        ("Wav2Vec2Bert", {"position_embeddings_type": "rotary"}),
    ],
)
def test_each_clip_of_a_batch_gets_the_states_that_it_has_alone(family, options):
    extractor = transformers.Wav2Vec2FeatureExtractor(do_normalize=False)
    if family == "Wav2Vec2Bert":
        extractor = transformers.SeamlessM4TFeatureExtractor()
    plain, features = (
        small_network(family, **options),
        [extract_features(extractor, c) for c in clips()],
    )
    batcher = Batcher(in_precision(deepcopy(plain), "float32", "cpu"), "float32")
    for clip, states in zip(features, batcher(features).last_hidden_state, strict=True):
        [alone] = plain(**{name: values[None] for name, values in clip.items()}).last_hidden_state
        frames = batcher.count_frames(clip)
        assert frames == len(alone) or family == "Wav2Vec2Bert"
        torch.testing.assert_close(states[:frames], alone[:frames], atol=1e-4, rtol=0)


@pytest.mark.parametrize("options", [{}, LAYER_NORMS])
def test_bfloat16_products_stay_near_and_leave_the_states_in_float32(options):
    plain, wave = small_network("Wav2Vec2", **options), torch.from_numpy(clips()[0])
    batcher = Batcher(in_precision(deepcopy(plain), MIXED, "cpu"), MIXED)
    ours, exact = batcher([{"input_values": wave}])[0], plain(wave[None])[0]
    assert ours.dtype == torch.float32
    assert 0 < (ours - exact).std() < 0.05 * exact.std()


def test_each_word_of_a_batch_is_read_in_its_own_clip(tmp_path):
    small_network("Wav2Vec2").save_pretrained(tmp_path)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    passages = [
        Passage("up", (Target(f"{n}a", 0, 2, 0, 0.1), Target(f"{n}b", 0, 2, 0.3, 9)), samples)
        for n, samples in enumerate(clips())
    ]
    views = [View("encoder"), View("encoder", INPUT)]
    alone, together = (
        {(view, id): vectors for view, id, vectors in model.read(passages, views)}
        for model in (load_model(tmp_path, Hardware("cpu", batch_size=n)) for n in (1, 3))
    )
    assert len(alone) == len(together) == 12
    for key, vectors in alone.items():
        np.testing.assert_allclose(together[key], vectors, atol=1e-4)


@given(st.lists(st.integers(400, 4 * SAMPLES_PER_ROW), max_size=20), st.integers(1, 8))
def test_batches_hold_every_clip_once_and_stay_within_their_size(lengths, size):
    batches = list(batches_by_length(lengths, int, size))
    assert sorted(length for batch in batches for length in batch) == sorted(lengths)
    for batch in batches:
        assert 0 < len(batch) <= size
        assert len(batch) == 1 or len(batch) * max(batch) <= size * SAMPLES_PER_ROW
