from functools import cache

import numpy as np
from scipy.special import gammaln, log_ndtr, xlogy

from schemes.arrays import Floats
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test
from schemes.components.kinds import PLANAR
from schemes.components.vectors import VectorField
from schemes.jit import kernel
from schemes.tails import as_p_values, gamma_tail

_SAMPLED_ANGLES, _FINE_ANGLES = 16, 1024
_REACH, _CELLS_PER_UNIT = 9, 128  # No keyed normal vector is longer than 8.6.


class CircleSearch(Detector):
    """T = max over θ of Σ −log Φ(−(cos θ, sin θ)·Z), with Davies's bound Q(N, T) + 2·√(πT)·f_N(T).

    The sum is smooth in θ, so its Fourier series through a few angles finds the best one. T is computed exactly at that
    angle, so a miss can only raise the p-value.
    """

    name = "circle-search"
    number = 41
    reads = (PLANAR,)

    def prepare(self, evidence: Evidence) -> Test:
        count = len(evidence)

        def greatest(field: VectorField) -> Floats:
            x, y = field.vectors(evidence.addresses)
            series = np.fft.rfft(_sums_at_sampled_angles(x, y, _score_table()), axis=0)[:-1]
            angles = np.fft.irfft(series, _FINE_ANGLES, axis=0).argmax(axis=0) * (2 * np.pi / _FINE_ANGLES)
            return -log_ndtr(-np.cos(angles) * x - np.sin(angles) * y).sum(axis=0)

        def davies_bound(sums: Floats) -> Floats:
            density = np.exp(xlogy(count - 1, sums) - sums - gammaln(count))
            return as_p_values(gamma_tail(count, sums) + 2 * np.sqrt(np.pi * sums) * density)

        return Test(greatest, davies_bound)


@cache
def _score_table() -> Floats:
    return -log_ndtr(-np.linspace(-_REACH, _REACH, 2 * _REACH * _CELLS_PER_UNIT + 1))


@kernel
def _sums_at_sampled_angles(x: Floats, y: Floats, table: Floats) -> Floats:
    sums = np.zeros((_SAMPLED_ANGLES, x.shape[1]))
    for a in range(_SAMPLED_ANGLES):
        cosine, sine = np.cos(2 * np.pi * a / _SAMPLED_ANGLES), np.sin(2 * np.pi * a / _SAMPLED_ANGLES)
        for i in range(len(x)):
            for k in range(x.shape[1]):
                place = (cosine * x[i, k] + sine * y[i, k] + _REACH) * _CELLS_PER_UNIT
                cell = min(max(int(place), 0), len(table) - 2)
                sums[a, k] += table[cell] + (place - cell) * (table[cell + 1] - table[cell])
    return sums
