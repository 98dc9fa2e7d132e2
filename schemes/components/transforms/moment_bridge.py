import math

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from schemes.arrays import Floats
from schemes.components.scores import Step
from schemes.components.transforms import Transform
from schemes.jit import kernel
from schemes.sampling import draw

_NEGLIGIBLE = 1e-9


class MomentBridge(Transform):
    """Tilt the masses towards high scores in `rounds` fair steps that keep the mean surprisal, then draw privately.

    A Brownian bridge splits X = Φ⁻¹(Ũ) into independent normals z, one a round.
    """

    name = "moment-bridge"
    number = 25

    rounds: int = Field(8, ge=1, le=256)

    def pick(self, step: Step) -> int:
        noise = step.request.rng.standard_normal((self.rounds, len(step.masses)))
        steps = ndtri(step.uniforms()) / math.sqrt(self.rounds) + noise - noise.mean(axis=0)
        return draw(step.request.rng, tilted(step.masses / step.masses.sum(), -np.log(step.masses), steps))


@kernel
def tilted(weights: Floats, costs: Floats, steps: Floats) -> Floats:
    """w ← w·(1 + r/max|r|), where r is what is left of z after a w-weighted regression on 1 and the costs."""
    weights, residuals = weights.copy(), np.empty(len(weights))
    for z in steps:
        mean_cost = mean_z = variance = covariance = largest = 0.0
        for u in range(len(weights)):
            mean_cost += weights[u] * costs[u]
            mean_z += weights[u] * z[u]
        for u in range(len(weights)):
            variance += weights[u] * (costs[u] - mean_cost) ** 2
            covariance += weights[u] * (costs[u] - mean_cost) * (z[u] - mean_z)
        slope = covariance / variance if variance > _NEGLIGIBLE**2 else 0.0
        for u in range(len(weights)):
            residuals[u] = z[u] - mean_z - slope * (costs[u] - mean_cost) if weights[u] > 0 else 0.0
            largest = max(largest, abs(residuals[u]))
        if largest >= _NEGLIGIBLE:
            total = 0.0
            for u in range(len(weights)):
                weights[u] *= 1 + residuals[u] / largest
                total += weights[u]
            for u in range(len(weights)):
                weights[u] /= total  # Only rounding moves it from 1, but the next round would magnify that.
    return weights
