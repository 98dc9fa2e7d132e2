import math

import numpy as np

from schemes import vector_math
from schemes.arrays import Floats
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test
from schemes.components.kinds import SIGNED
from schemes.components.vectors import VectorField
from schemes.jit import kernel
from schemes.tails import as_p_values, gamma_tail

_MOST_ANCHORS = 1024  # The cost is anchors × N.
_RUN = 16  # A product of this many factors of at least 2^−53 cannot underflow.


class AnchorDistance(Detector):
    """N·min Q(N − 1, S_j), where S_j = Σ −log((1 − Z_j·Z_i)/2) over the other points."""

    name = "anchor-distance"
    number = 39
    reads = (SIGNED,)

    def prepare(self, evidence: Evidence) -> Test:
        anchors = min(len(evidence), _MOST_ANCHORS)

        def greatest(field: VectorField) -> Floats:
            return _greatest_sums(np.ascontiguousarray(field.vectors(evidence.addresses).transpose(2, 0, 1)), anchors)

        return Test(greatest, lambda sums: as_p_values(anchors * gamma_tail(len(evidence) - 1, sums)))


@kernel
def _greatest_sums(points: Floats, anchors: int) -> Floats:
    """From (keys, 3, N). Anchors are innermost, and each keeps a product, so that logarithms are rare."""
    greatest = np.zeros(len(points))
    for k in range(len(points)):
        x, y, z = points[k, 0], points[k, 1], points[k, 2]
        products, exponents = np.ones(anchors), np.zeros(anchors, dtype=np.int64)
        for run in range(0, len(x), _RUN):
            for i in range(run, min(run + _RUN, len(x))):
                xi, yi, zi = x[i] / 2, y[i] / 2, z[i] / 2
                for j in range(anchors):
                    factor = 0.5 - (xi * x[j] + yi * y[j] + zi * z[j])
                    products[j] *= 1.0 if j == i else factor if factor > 2.0**-53 else 2.0**-53
            for j in range(anchors):
                products[j], exponent = vector_math.split_power_of_two(products[j])
                exponents[j] += exponent
        for j in range(anchors):
            greatest[k] = max(greatest[k], -math.log(products[j]) - exponents[j] * math.log(2))
    return greatest
