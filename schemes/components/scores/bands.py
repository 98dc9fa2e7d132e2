from schemes.arrays import Floats, Ints
from schemes.components.field import levels
from schemes.components.kinds import PRIVATE_SCORES, Trait
from schemes.components.planting import Steps
from schemes.components.scores import Score, Step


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


def _within_band(uniforms: Floats, private: Floats) -> Floats:
    return 1 - 0.5 ** (levels(uniforms) + 1) * (1 + private)
