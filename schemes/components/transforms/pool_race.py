import numpy as np
from pydantic import Field

from schemes.components.scores import Step
from schemes.components.transforms import Transform
from schemes.kernels import race


class PoolRace(Transform):
    """Draw `size` tokens privately, and race their units with their counts as masses."""

    name = "pool-race"
    number = 24

    size: int = Field(16, ge=2, le=4096)

    def pick(self, step: Step) -> int:
        counts = step.request.rng.multinomial(self.size, step.masses / step.masses.sum())
        (drawn,) = counts.nonzero()
        return drawn.item(race(step.uniforms()[drawn], counts[drawn].astype(np.float64)))
