from typing import Any

import numpy as np

from schemes.arrays import Hashes, Ints
from schemes.components.contexts import Context, Trail, Width
from schemes.jit import kernel
from schemes.prf import EMPTY_SEED, NO_SEED, absorb, mix


class Unordered(Context):
    """The set of the `width` units before, so swapping them keeps the seed."""

    name = "unordered"
    number = 4

    width: Width = 2

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{"width": width} for width in (2, 3, 4)]

    def fill(self, trail: Trail, start: int, stop: int) -> None:
        _fill(trail.units, self.width, start, stop, trail.seeds)


@kernel
def _fill(units: Ints, width: int, start: int, stop: int, seeds: Hashes) -> None:
    for position in range(start, stop):
        if position < width:
            seeds[position] = NO_SEED
            continue
        total = np.uint64(0)
        for i in range(position - width, position):
            if units[i] not in units[position - width : i]:
                total += absorb(EMPTY_SEED, units[i])
        seeds[position] = mix(total)
