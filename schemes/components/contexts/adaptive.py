from schemes.arrays import Flags, Hashes, Ints
from schemes.components.contexts import Context, Trail
from schemes.components.units import Unit
from schemes.components.words import Words, is_among
from schemes.jit import kernel
from schemes.prf import NO_SEED, hash_span


class Adaptive(Context):
    """One unit after a rare one (under 0.1% of a public corpus), else two."""

    name = "adaptive"
    number = 5

    def token_table(self, words: Words, unit: Unit) -> Flags:
        return words.common

    def fill(self, trail: Trail, start: int, stop: int) -> None:
        _fill(trail.units, trail.token_table, start, stop, trail.seeds)


@kernel
def _fill(units: Ints, common: Flags, start: int, stop: int, seeds: Hashes) -> None:
    for position in range(start, stop):
        width = 2 if position > 0 and is_among(units[position - 1], common) else 1
        seeds[position] = hash_span(units, position - width, position) if position >= width else NO_SEED
