import numpy as np

from schemes import prf
from schemes.arrays import Floats, Ints
from schemes.components.planting import NO_CELL, Planted, Steps
from schemes.components.scores import Step
from schemes.components.transforms import Transform
from schemes.jit import kernel
from schemes.kernels import race


class GumbelRace(Transform):
    """The unit with the least −log Ũ / M wins."""

    name = "gumbel-race"
    number = 22

    def pick(self, step: Step) -> int:
        return race(step.uniforms(), step.masses)

    def plant(self, steps: Steps) -> Planted:
        return plant_races(steps, steps.masses)


def plant_races(steps: Steps, masses: Floats) -> Planted:
    """Draw Ũ given the winners of races with these masses.

    A race ends at a time τ ~ Exp(Σ M), whoever wins. So an address's clock −log Ũ is Σ τ·M over the steps that offered
    it, up to its first win. If it never won, a fresh Exp(1) is left of it.
    """
    # Times go by position, so that all schemes have the same luck on a reply, and differ with less noise.
    uniforms = steps.noise("times").uniforms(prf.addresses(int(prf.EMPTY_SEED), steps.positions))
    times, index = -np.log(uniforms) / masses.sum(axis=1, keepdims=True), steps.index

    def values(cells: Ints) -> Floats:
        fresh = steps.field.uniforms(index.addresses[cells])
        return _run_down(fresh, cells, index.nexts, masses, steps.winners, times)

    return Planted(index, values)


@kernel
def _run_down(fresh: Floats, cells: Ints, nexts: Ints, masses: Floats, winners: Ints, times: Floats) -> Floats:
    uniforms, spent = np.empty_like(fresh), np.empty(fresh.shape[1])
    for i in range(len(cells)):
        cell, won, spent[:] = cells[i], False, 0
        while cell != NO_CELL and not won:
            step, column = divmod(cell, masses.shape[1])
            for draw in range(len(spent)):
                spent[draw] += times[step, draw] * masses[step, column]
            cell, won = nexts[cell], column == winners[step]
        for draw in range(len(spent)):
            uniforms[i, draw] = np.exp(-spent[draw]) * (1.0 if won else fresh[i, draw])
    return uniforms
