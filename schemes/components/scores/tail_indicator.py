import numpy as np

from schemes.arrays import Floats
from schemes.components.kinds import PRIVATE_SCORES, Trait
from schemes.components.scores import Score, Step

_LEAST_MASS = 2.0**-40


class TailIndicator(Score):
    """Keep only whether U is in its top 1/B, for B = max(1, ⌊1/M⌋), and draw the rest of Ũ privately."""

    name = "tail-indicator"
    number = 15

    def gives(self) -> set[Trait]:
        return {PRIVATE_SCORES}

    def blur(self, uniforms: Floats, step: Step) -> Floats:
        bins = np.maximum(np.floor(1 / np.maximum(step.masses, _LEAST_MASS)), 1)
        edge, private = 1 - 1 / bins, step.request.rng.random(len(uniforms))
        return np.where(uniforms >= edge, edge + private / bins, edge * private)
