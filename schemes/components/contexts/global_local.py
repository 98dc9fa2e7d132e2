from typing import Any

import numpy as np

from schemes import prf
from schemes.arrays import Flags, Hashes, Ints
from schemes.components.contexts import Context, Trail, Width
from schemes.components.kinds import OWN_SEEDS, Trait
from schemes.components.units import Unit
from schemes.components.words import Words, among
from schemes.jit import kernel
from schemes.kernels import row_of
from schemes.prf import EMPTY_SEED, absorb


class GlobalLocal(Context):
    """No context for a candidate that is a WordNet word, else the `width` units before. It reuses its seeds."""

    name = "global-local"
    number = 6

    width: Width = 2

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{}, {"width": 1}]

    def gives(self) -> set[Trait]:
        return {OWN_SEEDS}

    @property
    def skips_repeats(self) -> bool:
        return False

    def token_table(self, words: Words, unit: Unit) -> Flags:
        return unit.eligible(words)

    def fill(self, trail: Trail, start: int, stop: int) -> None:
        prf.fill_window_seeds(trail.units, self.width, start, stop, trail.seeds)

    def seeds(self, trail: Trail, positions: Ints, units: Ints) -> Hashes:
        return np.where(self.is_global(trail, positions, units), EMPTY_SEED, trail.seeds[positions])

    def is_global(self, trail: Trail, positions: Ints, units: Ints) -> Flags:
        return among(units, trail.token_table)


class GlobalFirstUse(GlobalLocal):
    """No context for a WordNet word that is new to this reply, else the `width` units before. It reuses its seeds."""

    name = "global-first-use"
    number = 7

    @property
    def counts_per_position(self) -> int:
        return 1

    def fill(self, trail: Trail, start: int, stop: int) -> None:
        super().fill(trail, start, stop)
        first = max(start - 1, 0)
        _note_uses(trail.scheme_map.of(trail.tokens[first : stop - 1]), first, trail.tally)

    def is_global(self, trail: Trail, positions: Ints, units: Ints) -> Flags:
        return super().is_global(trail, positions, units) & _unused(np.ascontiguousarray(units), positions, trail.tally)


@kernel
def _note_uses(units: Ints, first: int, used_from: Hashes) -> None:
    """In place of a count, each unit's row holds the position after its first use."""
    for i in range(len(units)):
        name = absorb(EMPTY_SEED, units[i])
        row = row_of(used_from, name)
        if not used_from[row, 1]:
            used_from[row, 0], used_from[row, 1] = name, first + i + 1


@kernel
def _unused(units: Ints, positions: Ints, used_from: Hashes) -> Flags:
    unused = np.empty(len(units), dtype=np.bool_)
    for i in range(len(units)):
        since = np.int64(used_from[row_of(used_from, absorb(EMPTY_SEED, units[i])), 1])
        unused[i] = since == 0 or positions[i if len(positions) > 1 else 0] < since
    return unused
