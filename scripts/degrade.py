"""Seeded damage to clean speech, so that a model fitted on it holds up on worse recordings."""

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from benchmarks.reference import add_noise
from corpora.io.clock import SAMPLE_RATE


def degrade(samples: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
    """Add white or darker noise at 5 to 25 dB, sometimes after an echo or a telephone band."""
    if rng.random() < 0.25:
        time = np.arange(SAMPLE_RATE // 3) / SAMPLE_RATE
        room = 0.03 * rng.standard_normal(len(time)) * np.exp(-time / rng.uniform(0.02, 0.07))
        room[0] = 1
        samples = signal.fftconvolve(samples, room)[: len(samples)]
    if rng.random() < 0.2:
        band = signal.butter(4, (200, 3600), "bandpass", fs=SAMPLE_RATE, output="sos")
        samples = signal.sosfiltfilt(band, samples)
    darkness = rng.choice([0, 0, 0.9, 0.98])
    noise = signal.lfilter([1], [1, -darkness], rng.standard_normal(len(samples)))
    return add_noise(samples, noise, rng.uniform(5, 25))
