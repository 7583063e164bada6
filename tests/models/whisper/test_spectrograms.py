import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import WhisperFeatureExtractor

from speechprobe.models.whisper.spectrograms import Spectrograms

LENGTH = 3_200
CLIPS = st.tuples(st.integers(1, LENGTH), st.sampled_from([0, 1e-6, 1e-3, 1]))


@pytest.mark.parametrize("bins", [80, 128])
def test_each_clip_of_a_batch_gets_the_spectrogram_that_it_gets_alone(bins):
    ours, theirs = Spectrograms(bins), WhisperFeatureExtractor(feature_size=bins)

    @settings(max_examples=25)
    @given(st.lists(CLIPS, min_size=1, max_size=3))
    def check(shapes):
        rng = np.random.default_rng(0)
        clips = [rng.normal(0, level, size).astype(np.float32) for size, level in shapes]
        expected = [
            theirs(clip, sampling_rate=16_000, max_length=LENGTH, return_tensors="pt")
            for clip in clips
        ]
        alone = torch.cat([features["input_features"] for features in expected])
        torch.testing.assert_close(ours(clips, LENGTH), alone, atol=1e-5, rtol=0)

    check()
