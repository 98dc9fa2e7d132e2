"""Stage 1. A unit maps tokens to classes, and the watermark is on the classes."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from schemes.arrays import Flags, Floats, Ints
from schemes.components.base import Component
from schemes.components.words import Words
from schemes.jit import kernel


@dataclass(frozen=True, eq=False)
class UnitMap:
    """A class is named by one of its tokens. Ids beyond the table are classes of their own."""

    classes: Ints

    def of(self, tokens: Ints) -> Ints:
        return _look_up(self.classes, tokens) if len(self.classes) else tokens

    def group(self, candidates: Ints, probs: Floats) -> tuple[Ints, Floats]:
        """The distinct units among the candidates, and their masses."""
        return _merge(self.of(candidates), probs) if len(self.classes) else (candidates, probs)

    def group_rows(self, candidates: Ints, probs: Floats) -> tuple[Ints, Floats]:
        """`group` for each row of two tables. A row with fewer units ends in masses of 0."""
        if not len(self.classes):
            return candidates, probs
        return _merge_rows(self.of(candidates.ravel()).reshape(candidates.shape), probs)


class Unit(Component):
    @abstractmethod
    def map(self, words: Words) -> UnitMap: ...

    def eligible(self, words: Words) -> Flags:
        """The set E: the tokens that are words of a lexicon."""
        return words.with_a_sense()


@kernel
def _look_up(classes: Ints, tokens: Ints) -> Ints:
    units = tokens.copy()
    for i in range(len(tokens)):
        if 0 <= tokens[i] < len(classes):
            units[i] = classes[tokens[i]]
    return units


@kernel
def _merge(units: Ints, probs: Floats) -> tuple[Ints, Floats]:
    distinct, masses, size = np.empty_like(units), np.zeros(len(units)), 0
    for i in range(len(units)):
        place = 0
        while place < size and distinct[place] != units[i]:
            place += 1
        distinct[place] = units[i]
        masses[place] += probs[i]
        size = max(size, place + 1)
    return distinct[:size], masses[:size]


@kernel
def _merge_rows(units: Ints, probs: Floats) -> tuple[Ints, Floats]:
    distinct, masses = units.copy(), np.zeros(probs.shape)
    for row in range(len(units)):
        own_units, own_masses = _merge(units[row], probs[row])
        distinct[row, : len(own_units)], masses[row, : len(own_units)] = own_units, own_masses
    return distinct, masses
