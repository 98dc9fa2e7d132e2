"""Joins the first two stages, so that generation and detection get their addresses from the same code."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from schemes.arrays import Floats, Hashes, Ints
from schemes.components.contexts import Context, Tables, Trail
from schemes.components.units import Unit
from schemes.components.words import Words
from schemes.contract import Request, Text
from schemes.kernels import first_seen
from schemes.prf import NO_SEED, to_lane

_FIRST_CAPACITY = 320


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a detector may score in a text: the first occurrence of each distinct address, in text order."""

    text: Text
    positions: Ints
    seeds: Hashes
    addresses: Hashes
    trail: Trail
    words: Words

    def __len__(self) -> int:
        return len(self.positions)

    def by_token(self, scores: Floats) -> Floats:
        """Spread a score for each address over all the text's tokens."""
        spread = np.zeros(len(self.text))
        spread[self.positions] = scores
        return spread


class Addressing:
    def __init__(
        self,
        unit: Unit,
        context: Context,
        vocabulary: Sequence[str],
        *,
        assets: Path | None = None,
        skip_repeats: bool = True,
    ) -> None:
        self.context, self.words = context, Words(vocabulary, assets)
        self.unit_map = unit.map(self.words)
        context_map = self.unit_map if context.unit in (None, unit) else context.unit.map(self.words)
        self._tables = Tables(self.unit_map, context_map, context.token_table(self.words, context.unit or unit))
        self._skips_repeats = skip_repeats and context.skips_repeats

    def claim(self, request: Request, units: Ints) -> Hashes | None:
        """The addresses of the units that may come next, or None if this position must be sampled privately."""
        if self not in request.state:
            request.state[self] = Trail(self.context, self._tables, _FIRST_CAPACITY), set()
        trail, used = request.state[self]
        trail.follow(request.tokens)
        position = len(request.tokens)
        seeds, addresses = self.context.locate(trail, np.array([position]), units)
        seed, lane = seeds.item(0), self.context.lane(trail, position)
        if (not seed and not seeds.any()) or seed + lane in used:
            return None
        if self._skips_repeats:
            used.add(seed + lane)
        if len(seeds) > 1 and not seeds.all():
            # The score at a privately drawn address is private.
            addresses = np.where(seeds == NO_SEED, request.rng.bit_generator.random_raw(len(seeds)), addresses)
        return to_lane(addresses, lane) if lane else addresses

    def seed(self, request: Request) -> Hashes:
        """The seed of the position that was just claimed, under a context that gives all candidates the same."""
        trail, _ = request.state[self]
        return trail.seeds[[len(request.tokens)]]

    def evidence(self, text: Text) -> Evidence:
        trail = Trail(self.context, self._tables, len(text))
        trail.follow(text.tokens)
        seeds, addresses = self.context.locate(trail, np.arange(len(text)), self.unit_map.of(text.tokens))
        (positions,) = first_seen(addresses).nonzero()
        return Evidence(text, positions, seeds[positions], addresses[positions], trail, self.words)
