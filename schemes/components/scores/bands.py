import numpy as np

from schemes.arrays import Floats, Ints
from schemes.components.kinds import PRIVATE_SCORES, Trait
from schemes.components.planting import Steps
from schemes.components.scores import Score, Step
from schemes.jit import kernel

_EXPONENT = np.uint64(0x7FF << 52)


class Bands(Score):
    """Keep only a score's level ⌊−log₂(1 − U)⌋, and draw Ũ privately within that band.

    Close races then go either way, so replies keep parting. A detector that reads only levels loses nothing more by it.
    """

    name = "bands"

    def gives(self) -> set[Trait]:
        return {PRIVATE_SCORES}

    def blur(self, uniforms: Floats, step: Step) -> Floats:
        return _within_band(uniforms, step.request.rng.random(len(uniforms)))

    def unblur(self, blurred: Floats, cells: Ints, steps: Steps) -> Floats:
        return _within_band(blurred, steps.private(self.name, cells))


@kernel
def _within_band(uniforms: Floats, private: Floats) -> Floats:
    """1 − 2^−(l+1)·(1 + private), at the level l of each uniform. The power is 1 − U with its mantissa cleared."""
    blurred = np.empty(uniforms.size)
    for i in range(len(blurred)):
        rest = min(max(1 - uniforms.flat[i], 2.0**-53), 1 - 2.0**-53)
        power = np.uint64(np.float64(rest).view(np.uint64) & _EXPONENT).view(np.float64)
        blurred[i] = 1 - power * (1 + private.flat[i])
    return blurred.reshape(uniforms.shape)
