from typing import Any

from pydantic import Field

from schemes.arrays import Hashes, Ints
from schemes.components.contexts import Context, Trail, Width
from schemes.jit import kernel
from schemes.kernels import count_up
from schemes.prf import NO_SEED, absorb, hash_span


class Ladder(Context):
    """The shortest suffix seen fewer than `threshold` times before, else the widest, with that count.

    After a token id under `floor`, the ladder starts at width 2.
    """

    name = "ladder"
    number = 10

    max_width: Width = 4
    threshold: int = Field(3, ge=1, lt=2**31)
    floor: int = Field(0, ge=0, lt=2**31)

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{}, {"floor": 200}]

    @property
    def counts_per_position(self) -> int:
        return self.max_width

    def fill(self, trail: Trail, start: int, stop: int) -> None:
        _fill(
            trail.tokens, trail.units, self.max_width, self.threshold, self.floor, start, stop, trail.seeds, trail.tally
        )


class Tally(Context):
    """The unit before, with the count of its earlier occurrences: a ladder with one rung."""

    name = "tally"
    number = 10

    @property
    def counts_per_position(self) -> int:
        return 1

    def fill(self, trail: Trail, start: int, stop: int) -> None:
        _fill(trail.tokens, trail.units, 1, 1, 0, start, stop, trail.seeds, trail.tally)


@kernel
def _fill(
    tokens: Ints,
    units: Ints,
    max_width: int,
    threshold: int,
    floor: int,
    start: int,
    stop: int,
    seeds: Hashes,
    seen: Hashes,
) -> None:
    for position in range(start, stop):
        seeds[position] = NO_SEED
        widest = min(max_width, position)
        narrowest = 2 if position > 0 and tokens[position - 1] < floor else 1
        # Every suffix is counted. Going from the widest down, the last one to qualify is the shortest.
        for width in range(widest, 0, -1):
            suffix = hash_span(units, position - width, position)
            count = count_up(seen, suffix)
            if width == widest or (width >= narrowest and count < threshold):
                seeds[position] = absorb(absorb(suffix, width), count)
