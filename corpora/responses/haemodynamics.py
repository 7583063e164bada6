"""The haemodynamic response: a double gamma."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

SCAN_SECONDS = 2.0

_PEAK, _UNDERSHOOT = (5.4, 5.2), (10.8, 7.35)  # time and full width at half maximum
_UNDERSHOOT_WEIGHT = 0.35
_LASTS_SECONDS = 40


def haemodynamic_response(seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    def bump(peak: float, width: float) -> NDArray[np.float64]:
        shape, time = 8 * np.log(2) * (peak / width) ** 2, np.maximum(seconds, 0) / peak
        return np.asarray((time * np.exp(1 - time)) ** shape)

    return np.where(
        seconds < _LASTS_SECONDS, bump(*_PEAK) - _UNDERSHOOT_WEIGHT * bump(*_UNDERSHOOT), 0
    )


def convolution(scans: NDArray[np.float64], onsets: NDArray[np.float64]) -> sparse.csr_array:
    """(scan, word): each word's share in each scan. A word with no onset has none."""
    return sparse.csr_array(haemodynamic_response(np.nan_to_num(scans[:, None] - onsets, nan=-1)))
