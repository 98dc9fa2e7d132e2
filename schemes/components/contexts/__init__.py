"""Stage 2. A context gives each position a seed, and each candidate an address, from the tokens before it."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from schemes import prf
from schemes.arrays import Hashes, Ints
from schemes.components.base import Component
from schemes.components.registry import named
from schemes.components.units import Unit, UnitMap
from schemes.kernels import new_tally

Width = Annotated[int, Field(ge=1, le=32)]


class Trail:
    """The tokens of a reply or a text, with their seeds. Generation grows it a token at a time; detection fills it."""

    def __init__(self, context: "Context", unit_map: UnitMap, capacity: int) -> None:
        self.context, self.unit_map = context, unit_map
        self._clear(capacity)

    def follow(self, tokens: Sequence[int] | Ints) -> None:
        """Take in the tokens that are new, and seed every position up to the one after the last."""
        length = len(tokens)
        if length >= len(self.seeds):
            self._clear(2 * length)
        known = max(self.seeded - 1, 0)
        self.tokens[known:length] = tokens[known:]
        self.units[known:length] = self.unit_map.of(self.tokens[known:length])
        self.context.fill(self, self.seeded, length + 1)
        self.seeded = length + 1

    def _clear(self, capacity: int) -> None:
        self.tokens = np.empty(capacity, dtype=np.int64)
        self.units = np.empty(capacity, dtype=np.int64)
        self.seeds = np.empty(capacity + 1, dtype=np.uint64)
        self.tally = new_tally(self.context.counts_per_position * (capacity + 1))
        self.seeded = 0


class Context(Component):
    unit: Annotated[Unit, named("unit")] | None = None  # The classes that seeds are made of; by default the scheme's.

    @property
    def skips_repeats(self) -> bool:
        """Whether a seed that this reply has used is sampled privately. Reusing its scores would distort the reply."""
        return True

    @property
    def counts_per_position(self) -> int:
        """The most hashes that `fill` adds to the trail's tally at one position."""
        return 0

    @abstractmethod
    def fill(self, trail: Trail, start: int, stop: int) -> None:
        """Write `trail.seeds[start:stop]`, each from earlier tokens alone. `NO_SEED` leaves a position unmarked."""

    def addresses(self, trail: Trail, positions: slice, units: Ints) -> Hashes:
        """The address of each unit, all at one position or each at its own."""
        return prf.addresses(trail.seeds[positions], units)
