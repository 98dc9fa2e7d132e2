import numpy as np

from schemes.arrays import Floats
from schemes.components.planting import Planted, Steps
from schemes.components.scores import Step
from schemes.components.transforms import Transform
from schemes.components.transforms.gumbel_race import plant_races
from schemes.kernels import race
from schemes.sampling import draw


class BandRace(Transform):
    """Group the units by ⌊log₄(M_max/M)⌋, draw a band privately by its mass, and race inside it."""

    name = "band-race"
    number = 23

    def pick(self, step: Step) -> int:
        bands = _bands(step.masses)
        (members,) = (bands == bands[draw(step.request.rng, step.masses)]).nonzero()
        return members.item(race(step.uniforms()[members], step.masses[members]))

    def plant(self, steps: Steps) -> Planted:
        bands = _bands(np.maximum(steps.masses, np.finfo(float).tiny))
        return plant_races(steps, steps.masses * (bands == steps.at_winners(bands)[:, None]))


def _bands(masses: Floats) -> Floats:
    return np.log2(masses.max(axis=-1, keepdims=True) / masses) // 2
