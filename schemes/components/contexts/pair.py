import numpy as np

from schemes import prf
from schemes.arrays import Hashes, Ints
from schemes.components.contexts import Context, Trail
from schemes.components.kinds import OWN_SEEDS, Trait
from schemes.jit import kernel
from schemes.prf import EMPTY_SEED, NO_SEED, absorb


class Pair(Context):
    """Addresses the set {previous unit, candidate}, so A then B and B then A are one input. It reuses its seeds."""

    name = "pair"
    number = 4

    def gives(self) -> set[Trait]:
        return {OWN_SEEDS}

    @property
    def skips_repeats(self) -> bool:
        return False

    def fill(self, trail: Trail, start: int, stop: int) -> None:
        prf.fill_window_seeds(trail.units, 1, start, stop, trail.seeds)

    def locate(self, trail: Trail, positions: Ints, units: Ints) -> tuple[Hashes, Hashes]:
        return trail.seeds[positions], _addresses(trail.units, positions, np.ascontiguousarray(units))


@kernel
def _addresses(earlier: Ints, positions: Ints, units: Ints) -> Hashes:
    addresses = np.full(len(units), NO_SEED)
    for i in range(len(units)):
        position = positions[i if len(positions) > 1 else 0]
        if position > 0:
            previous = earlier[position - 1]
            addresses[i] = absorb(absorb(EMPTY_SEED, min(previous, units[i])), max(previous, units[i]))
    return addresses
