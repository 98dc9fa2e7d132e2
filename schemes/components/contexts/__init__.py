"""Stage 2. A context gives each position a seed, and each candidate an address, from the tokens before it."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from schemes import prf
from schemes.arrays import Hashes, Ints
from schemes.components.base import Component
from schemes.components.registry import named
from schemes.components.units import Unit, UnitMap
from schemes.components.words import Words
from schemes.kernels import new_tally

Width = Annotated[int, Field(ge=1, le=32)]


class Tables(NamedTuple):
    """What a context knows of the vocabulary."""

    scheme_map: UnitMap
    context_map: UnitMap
    token_table: NDArray[Any]


class Trail:
    """The tokens of a reply or a text, with their seeds. Generation grows it a token at a time; detection fills it."""

    def __init__(self, context: Context, tables: Tables, capacity: int) -> None:
        self.context = context
        self.scheme_map, self.context_map, self.token_table = tables
        self.seeded = 0
        self._clear(capacity)

    def follow(self, tokens: Sequence[int] | Ints) -> None:
        """Take in the tokens that are new, and seed every position up to the one after the last."""
        length = len(tokens)
        if length >= len(self.seeds):
            self._clear(2 * length)
        known = max(self.seeded - 1, 0)
        self.tokens[known:length] = tokens[known:]
        self.units[known:length] = self.context_map.of(self.tokens[known:length])
        self.context.fill(self, self.seeded, length + 1)
        self.seeded = length + 1

    def _clear(self, capacity: int) -> None:
        self.tokens = np.zeros(capacity, dtype=np.int64)
        self.units = np.zeros(capacity, dtype=np.int64)
        self.seeds = np.zeros(capacity + 1, dtype=np.uint64)
        self.notes = np.zeros((self.context.notes_per_position, capacity + 1), dtype=np.uint64)
        self.tally = new_tally(self.context.counts_per_position * (capacity + 1))
        self.seeded = 0


class Context(Component):
    notes_per_position: ClassVar[int] = 0  # Rows of `trail.notes`, for whatever else `fill` must remember.

    unit: Annotated[Unit, named("unit")] | None = None  # The classes that seeds are made of; by default the scheme's.

    @property
    def skips_repeats(self) -> bool:
        """Whether a seed that this reply has used is sampled privately. Reusing its scores would distort the reply."""
        return True

    @property
    def counts_per_position(self) -> int:
        """The most hashes that `fill` adds to the trail's tally at one position."""
        return 0

    def token_table(self, words: Words, unit: Unit) -> NDArray[Any]:
        """What it needs to know of each token, such as a set that it treats apart. The trail keeps it."""
        return np.zeros(1, dtype=np.bool_)

    @abstractmethod
    def fill(self, trail: Trail, start: int, stop: int) -> None:
        """Write `trail.seeds[start:stop]`, each from earlier tokens alone. `NO_SEED` leaves a position unmarked."""

    def seeds(self, trail: Trail, positions: Ints, units: Ints) -> Hashes:
        """The seeds of some units, all at one position or each at its own. `NO_SEED` leaves a unit unmarked."""
        return trail.seeds[positions]

    def locate(self, trail: Trail, positions: Ints, units: Ints) -> tuple[Hashes, Hashes]:
        """Those seeds, and the units' addresses."""
        seeds = self.seeds(trail, positions, units)
        return seeds, prf.addresses(seeds, units)

    def lane(self, trail: Trail, position: int) -> int:
        """The lane in which generation reads those addresses. A detector has to search for any but 0."""
        return 0
