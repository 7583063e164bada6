"""What the first block is given equals transformers' `hidden_states[0]`, in the same pass."""

import numpy as np
import pytest
import torch
import transformers

from speechprobe.models.protocol import INPUT, Passage, Target, View
from tests.support.builders import load_model

pytestmark = pytest.mark.online

SAMPLES = np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32)
PASSAGE = Passage("Pick it up", (Target("up", 8, 10, 0.58, 0.7),), SAMPLES)


def read_input(reader, component):
    ordinary, before = View(component), View(component, INPUT)
    [alone] = reader.read([PASSAGE], [ordinary])
    both = {view: vectors for view, _, vectors in reader.read([PASSAGE], [ordinary, before])}
    np.testing.assert_allclose(both[ordinary], alone.vectors, atol=1e-5)
    return both[before]


@torch.no_grad()
def test_whisper(small_whisper):
    reader = load_model(small_whisper)
    features = transformers.WhisperFeatureExtractor()(
        SAMPLES, sampling_rate=16_000, return_tensors="pt"
    )
    tokens = torch.tensor([reader.prompt("en") + reader.tokenize(" Pick it up")])
    output = transformers.WhisperModel.from_pretrained(small_whisper)(
        features.input_features, decoder_input_ids=tokens, output_hidden_states=True
    )
    heard, written = output.encoder_hidden_states[0], output.decoder_hidden_states[0]
    np.testing.assert_allclose(read_input(reader, "encoder"), heard[:, 29:35].mean(1), atol=1e-4)
    np.testing.assert_allclose(read_input(reader, "decoder"), written[:, -1], atol=1e-5)


@torch.no_grad()
def test_wav2vec2(tmp_path):
    config = transformers.Wav2Vec2Config(
        hidden_size=32, num_hidden_layers=2, num_attention_heads=2, conv_dim=(8,) * 7
    )
    model, features = transformers.Wav2Vec2Model(config), transformers.Wav2Vec2FeatureExtractor()
    model.eval().save_pretrained(tmp_path)
    features.save_pretrained(tmp_path)
    inputs = features(SAMPLES, sampling_rate=16_000, return_tensors="pt")
    expected = model(**inputs, output_hidden_states=True).hidden_states[0][:, 29:35].mean(1)
    np.testing.assert_allclose(read_input(load_model(tmp_path), "encoder"), expected, atol=1e-5)


@torch.no_grad()
def test_a_language_model(small_lm):
    reader = load_model(small_lm)
    tokens = reader.tokenizer(PASSAGE.text, return_tensors="pt")["input_ids"]
    expected = reader.network(tokens, output_hidden_states=True).hidden_states[0][:, -1]
    np.testing.assert_allclose(read_input(reader, "text"), expected, atol=1e-5)
