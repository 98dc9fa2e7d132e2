from typing import Any

from schemes.arrays import Hashes, Ints
from schemes.components.contexts import Context, Trail, Width
from schemes.jit import kernel
from schemes.kernels import count_up
from schemes.prf import NO_SEED, hash_span


class Cascade(Context):
    """The shortest suffix that this reply has not used as a seed; no watermark if all are used."""

    name = "cascade"
    number = 9

    max_width: Width = 4

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{}, {"max_width": 2}]

    @property
    def counts_per_position(self) -> int:
        return 1

    def fill(self, trail: Trail, start: int, stop: int) -> None:
        _fill(trail.units, self.max_width, start, stop, trail.seeds, trail.tally)


@kernel
def _fill(units: Ints, max_width: int, start: int, stop: int, seeds: Hashes, used: Hashes) -> None:
    for position in range(start, stop):
        seeds[position] = NO_SEED
        for width in range(1, min(max_width, position) + 1):
            suffix = hash_span(units, position - width, position)
            if count_up(used, suffix) == 0:
                seeds[position] = suffix
                break
