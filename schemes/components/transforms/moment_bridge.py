import math

import numpy as np
from pydantic import Field
from scipy.special import ndtr, ndtri

from schemes.arrays import Floats
from schemes.components.planting import Planted, Steps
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

    def plant(self, steps: Steps) -> Planted:
        normals = np.zeros((*steps.masses.shape, steps.draws))
        for row, (masses, winner) in enumerate(zip(steps.masses, steps.winners.tolist(), strict=True)):
            (used,) = masses.nonzero()
            rounds = steps.rng.standard_normal((steps.draws, self.rounds, len(used)))
            coins = steps.rng.random((steps.draws, self.rounds))
            _favour(int(used.searchsorted(winner)), masses[used], rounds, coins)
            normals[row, used] = rounds.sum(axis=1).T / math.sqrt(self.rounds)
        table = normals.reshape(-1, steps.draws)
        return Planted(steps.index, lambda cells: ndtr(table[cells]))


@kernel
def _favour(winner: int, masses: Floats, rounds: Floats, coins: Floats) -> None:
    """Turn each draw's normals into normals given the winner.

    If z multiplies the winner's weight by f, then −z does by 2 − f. So z stays with probability f/2, or changes sign.
    """
    costs = -np.log(masses)
    for own in range(len(rounds)):
        weights = masses / masses.sum()
        for turn in range(rounds.shape[1]):
            z = rounds[own, turn : turn + 1]
            after = tilted(weights, costs, z)
            if 2 * coins[own, turn] * weights[winner] >= after[winner]:
                z *= -1
                after = tilted(weights, costs, z)
            weights = after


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
