import numpy as np

from schemes.arrays import Floats, Ints
from schemes.components.kinds import PRIVATE_SCORES, Trait
from schemes.components.planting import Steps
from schemes.components.scores import Score, Step

_LEAST_MASS = 2.0**-40


class TailIndicator(Score):
    """Keep only whether U is in its top 1/B, for B = max(1, ⌊1/M⌋), and draw the rest of Ũ privately."""

    name = "tail-indicator"
    number = 15

    def gives(self) -> set[Trait]:
        return {PRIVATE_SCORES}

    def blur(self, uniforms: Floats, step: Step) -> Floats:
        return _on_the_same_side(uniforms, step.masses, step.request.rng.random(len(uniforms)))

    def unblur(self, blurred: Floats, cells: Ints, steps: Steps) -> Floats:
        return _on_the_same_side(blurred, steps.masses.take(cells)[:, None], steps.private(self.name, cells))


def _on_the_same_side(uniforms: Floats, masses: Floats, private: Floats) -> Floats:
    bins = np.maximum(np.floor(1 / np.maximum(masses, _LEAST_MASS)), 1)
    edge = 1 - 1 / bins
    return np.where(uniforms >= edge, edge + private / bins, edge * private)
