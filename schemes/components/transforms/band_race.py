import numpy as np

from schemes.components.scores import Step
from schemes.components.transforms import Transform
from schemes.kernels import race
from schemes.sampling import draw


class BandRace(Transform):
    """Group the units by ⌊log₄(M_max/M)⌋, draw a band privately by its mass, and race inside it."""

    name = "band-race"
    number = 23

    def pick(self, step: Step) -> int:
        bands = np.log2(step.masses.max() / step.masses) // 2
        (members,) = (bands == bands[draw(step.request.rng, step.masses)]).nonzero()
        return members.item(race(step.uniforms()[members], step.masses[members]))
