"""Joins the first two stages, so that generation and detection get their addresses from the same code."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from schemes.arrays import Floats, Hashes, Ints
from schemes.components.contexts import Context, Trail
from schemes.components.units import Unit
from schemes.contract import Request, Text
from schemes.kernels import first_seen

_FIRST_CAPACITY = 320


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a detector may score in a text: the first occurrence of each distinct address, in text order."""

    text: Text
    positions: Ints
    seeds: Hashes
    addresses: Hashes

    def __len__(self) -> int:
        return len(self.positions)

    def by_token(self, scores: Floats) -> Floats:
        """Spread a score for each address over all the text's tokens."""
        spread = np.zeros(len(self.text))
        spread[self.positions] = scores
        return spread


class Addressing:
    def __init__(self, unit: Unit, context: Context, vocabulary: Sequence[str], *, skip_repeats: bool = True) -> None:
        self.context = context
        self.unit_map = unit.map(vocabulary)
        self._context_map = self.unit_map if context.unit in (None, unit) else context.unit.map(vocabulary)
        self._skips_repeats = skip_repeats and context.skips_repeats

    def claim(self, request: Request, units: Ints) -> Hashes | None:
        """The addresses of the units that may come next, or None if this position must be sampled privately."""
        if self not in request.state:
            request.state[self] = Trail(self.context, self._context_map, _FIRST_CAPACITY), set()
        trail, used = request.state[self]
        trail.follow(request.tokens)
        position = len(request.tokens)
        seed = trail.seeds.item(position)
        if not seed or seed in used:
            return None
        if self._skips_repeats:
            used.add(seed)
        return self.context.addresses(trail, slice(position, position + 1), units)

    def evidence(self, text: Text) -> Evidence:
        trail = Trail(self.context, self._context_map, len(text))
        trail.follow(text.tokens)
        addresses = self.context.addresses(trail, slice(len(text)), self.unit_map.of(text.tokens))
        (positions,) = first_seen(addresses).nonzero()
        return Evidence(text, positions, trail.seeds[positions], addresses[positions])
