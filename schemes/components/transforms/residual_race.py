import numpy as np

from schemes.arrays import Floats, Hashes
from schemes.components.planting import Planted, Steps
from schemes.components.scores import Step
from schemes.components.transforms import Transform
from schemes.components.transforms.gumbel_race import plant_races
from schemes.jit import kernel
from schemes.kernels import new_tally, row_of, with_room

_LEAST_TIME = 1e-300  # A clock of 0 would read as a free row.


class ResidualRace(Transform):
    """A Gumbel race whose losers keep what is left of their clocks, so that a repeated seed still carries the mark.

    Each address has a clock R, at first −log Ũ. The least R/M wins, at time τ. Every clock in the race loses τ·M, and
    the winner gets a fresh private Exp(1). Having no memory, all the clocks are independent Exp(1) again.
    """

    name = "residual-race"
    number = 29
    reuses_seeds = True

    def pick(self, step: Step) -> int:
        state = step.request.state
        clocks, count = state.get(self.name) or (new_tally(0), 0)
        clocks = with_room(clocks, count + len(step.addresses))
        starts, restart = -np.log(step.uniforms()), step.request.rng.standard_exponential()
        winner, added = _race(clocks, step.addresses, starts, step.masses, restart)
        state[self.name] = clocks, count + added
        return winner

    def plant(self, steps: Steps) -> Planted:
        return plant_races(steps, steps.masses)


@kernel
def _race(clocks: Hashes, addresses: Hashes, starts: Floats, masses: Floats, restart: float) -> tuple[int, int]:
    """The winner, and how many clocks are new. `clocks` is a tally that holds a time in place of each count."""
    left, rows = clocks.view(np.float64), np.empty(len(addresses), dtype=np.int64)
    winner, least, added = 0, np.inf, 0
    for u in range(len(addresses)):
        row = rows[u] = row_of(clocks, addresses[u])
        if not clocks[row, 1]:
            clocks[row, 0], left[row, 1] = addresses[u], max(starts[u], _LEAST_TIME)
            added += 1
        if left[row, 1] / masses[u] < least:
            winner, least = u, left[row, 1] / masses[u]
    for u in range(len(addresses)):
        left[rows[u], 1] = max(restart if u == winner else left[rows[u], 1] - least * masses[u], _LEAST_TIME)
    return winner, added
