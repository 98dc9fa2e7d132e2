import numpy as np
from pydantic import Field

from schemes.components.planting import Planted, Steps
from schemes.components.scores import Step
from schemes.components.transforms import Transform
from schemes.components.transforms.gumbel_race import plant_races
from schemes.kernels import race
from schemes.sampling import normalised


class PoolRace(Transform):
    """Draw `size` tokens privately, and race their units with their counts as masses."""

    name = "pool-race"
    number = 24

    size: int = Field(16, ge=2, le=4096)

    def pick(self, step: Step) -> int:
        counts = step.request.rng.multinomial(self.size, step.masses / step.masses.sum())
        (drawn,) = counts.nonzero()
        return drawn.item(race(step.uniforms()[drawn], counts[drawn].astype(np.float64)))

    def plant(self, steps: Steps) -> Planted:
        """Each token of the pool is as likely to win, so the pool held the winner and `size` − 1 ordinary draws."""
        counts = steps.rng.multinomial(self.size - 1, normalised(steps.masses)).astype(np.float64)
        counts[np.arange(len(counts)), steps.winners] += 1
        return plant_races(steps, counts)
