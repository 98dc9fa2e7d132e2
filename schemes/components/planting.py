"""Planting: draw the keyed values given a reply, instead of the reply given the keyed values.

A distortion-free scheme writes the model's own replies. So an unwatermarked reply, with keyed values drawn given that
the scheme wrote it, has the same distribution as a marked reply with its key. Each stage has a *rule* for its part of
that draw, and this file has what the rules share. Several *draws* are made at once, each under a key of its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from schemes.arrays import Floats, Hashes, Ints, Keys
from schemes.components.field import Field, KeyedField, inside
from schemes.components.words import Words
from schemes.contract import Text
from schemes.jit import kernel
from schemes.kernels import new_tally, row_of
from schemes.prf import NO_SEED, seed_of
from schemes.replies import Trace

NO_CELL = -1

PlantedTest = Callable[[Text], Floats]  # From a text, such as the reply after an attack, to a p-value for each draw.


class Inexact(Exception):
    """Planting would not match real generation. The message says why, and reads on from "since"."""


class Plantable(ABC):
    """A scheme that has rules for planting."""

    @abstractmethod
    def plant(self, reply: Trace, keys: Keys) -> PlantedTest:
        """Draw keyed values under which this scheme wrote `reply`, once for each key. It may raise `Inexact`."""


class Index:
    """Finds the *cells* that hold an address: its places in a table of addresses, counted row after row."""

    def __init__(self, addresses: Hashes) -> None:
        self.addresses = addresses.ravel()
        # `nexts` leads from a cell to the next one with the same address.
        self._firsts, self.nexts = _link(self.addresses)

    def find(self, addresses: Hashes) -> tuple[Ints, Ints]:
        """Which of these addresses are in the table, and the first cell of each of those."""
        return _find(self._firsts, np.ascontiguousarray(addresses))


@dataclass(frozen=True, eq=False)
class Steps:
    """The positions of a recorded reply at which a scheme would have read the key. Each is a row of the tables."""

    tokens: Ints  # The whole reply.
    positions: Ints  # (steps,)
    seeds: Hashes  # (steps,) under a context that gives all candidates the same.
    units: Ints  # (steps, width)
    masses: Floats  # (steps, width), with 0 in unused cells.
    addresses: Hashes  # (steps, width), with `NO_SEED` in unused cells.
    winners: Ints  # (steps,) the column of the unit that was written.
    words: Words
    field: KeyedField  # The values that stay wherever none is planted. It has a key for each draw.
    rng: np.random.Generator

    @cached_property
    def index(self) -> Index:
        return Index(self.addresses)

    @property
    def draws(self) -> int:
        return len(self.field.keys)

    def rows(self, cells: Ints) -> Ints:
        return cells // self.masses.shape[1]

    def at_winners(self, table: np.ndarray) -> np.ndarray:
        """From each row of a table, the entry of the unit that was written."""
        return table[np.arange(len(table)), self.winners]

    def noise(self, purpose: str) -> Field:
        """Private randomness. Being a field, it gives an address the same value each time that a text asks for it."""
        return KeyedField(self.field.keys ^ _salt(purpose))

    def private(self, purpose: str, cells: Ints) -> Floats:
        """That noise at some cells, as (cells, draws)."""
        return self.noise(purpose).uniforms(self.index.addresses[cells])

    def require_fresh_addresses(self) -> None:
        if (self.index.nexts != NO_CELL).any():
            raise Inexact("a reply would meet the same keyed values twice, which distorts it")


@dataclass(frozen=True, eq=False)
class Planted:
    """Values for the addresses of an index. A text asks for few of them, so they are worked out when it does."""

    index: Index
    values: Callable[[Ints], Floats]  # From first cells to uniforms, as (cells, draws).

    def then(self, change: Callable[[Floats, Ints], Floats]) -> Planted:
        """With the values at some cells passed through `change`, which also gets those cells."""
        return Planted(self.index, lambda cells: change(inside(self.values(cells)), cells))


class PlantedField(Field):
    """The keyed values of a scheme that wrote the reply."""

    def __init__(self, ordinary: Field, planted: Planted) -> None:
        self.keys, self._ordinary, self._planted = ordinary.keys, ordinary, planted

    def uniforms(self, addresses: Hashes) -> Floats:
        table = self._ordinary.uniforms(addresses)
        found, cells = self._planted.index.find(addresses)
        table[found] = inside(self._planted.values(cells))
        return table


@cache
def _salt(purpose: str) -> np.uint64:
    return np.uint64(seed_of(list(purpose.encode())))


@kernel
def _link(addresses: Hashes) -> tuple[Hashes, Ints]:
    """A tally that holds each address's first cell, plus one, in place of a count; and each cell's next."""
    firsts, nexts = new_tally(len(addresses)), np.full(len(addresses), NO_CELL)
    for cell in range(len(addresses) - 1, -1, -1):
        if addresses[cell] != NO_SEED:
            row = row_of(firsts, addresses[cell])
            nexts[cell] = np.int64(firsts[row, 1]) - 1
            firsts[row, 0], firsts[row, 1] = addresses[cell], cell + 1
    return firsts, nexts


@kernel
def _find(firsts: Hashes, addresses: Hashes) -> tuple[Ints, Ints]:
    cells = np.empty(len(addresses), dtype=np.int64)
    for i in range(len(addresses)):
        cells[i] = np.int64(firsts[row_of(firsts, addresses[i]), 1]) - 1
    found = np.flatnonzero(cells != NO_CELL)
    return found, cells[found]
