"""A score's *tier* is 2 in its top 24th, else 1 in its top eighth, else 0. Marked text depends on those edges."""

import numpy as np

from schemes.arrays import Floats, Ints
from schemes.jit import kernel

PARTS = 24
EDGES = np.array([0, 21, 23, 24]) / PARTS
CHANCES = np.diff(EDGES)
_MIDDLE, _TOP = EDGES[1:3].tolist()


@kernel
def tiers(uniforms: Floats) -> Ints:
    return 1 * (uniforms >= _MIDDLE) + (uniforms >= _TOP)
