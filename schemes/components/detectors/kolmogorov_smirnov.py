from functools import partial

import numpy as np

from schemes.arrays import Floats
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test
from schemes.jit import kernel
from schemes.tails import smirnov_tail


class KolmogorovSmirnov(Detector):
    """The one-sided test on max_i (U_(i) − (i − 1)/N), with its exact tail."""

    name = "kolmogorov-smirnov"

    def prepare(self, evidence: Evidence) -> Test:
        return Test(
            lambda field: _largest_gaps(field.uniforms(evidence.addresses)), partial(smirnov_tail, len(evidence))
        )


@kernel
def _largest_gaps(uniforms: Floats) -> Floats:
    """No sort is needed: of the values in a cell of width 1/N, the least has the largest gap."""
    n, key_count = uniforms.shape
    gaps = np.zeros(key_count)
    least, counts = np.empty(n), np.empty(n, dtype=np.int64)
    for k in range(key_count):
        least[:] = 2.0
        counts[:] = 0
        for i in range(n):
            cell = np.uint64(min(int(uniforms[i, k] * n), n - 1))
            least[cell] = min(least[cell], uniforms[i, k])
            counts[cell] += 1
        below, gap = 0, 0.0
        for j in range(n):
            gap = max(gap, (least[j] * n - below) * (counts[j] > 0))
            below += counts[j]
        gaps[k] = gap / max(n, 1)
    return gaps
