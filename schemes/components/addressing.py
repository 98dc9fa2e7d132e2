"""Joins the first two stages, so that generation and detection get their addresses from the same code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from schemes.arrays import Flags, Floats, Hashes, Ints, Keys
from schemes.components.contexts import Context, Tables, Trail
from schemes.components.field import KeyedField
from schemes.components.planting import Steps
from schemes.components.units import Unit
from schemes.components.words import Words
from schemes.contract import Request, Text
from schemes.kernels import first_seen
from schemes.prf import NO_SEED, to_lane
from schemes.replies import Trace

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
        if len(seeds) > 1 and np.count_nonzero(seeds) < len(seeds):
            # The score at a privately drawn address is private.
            addresses = np.where(seeds == NO_SEED, request.rng.bit_generator.random_raw(len(seeds)), addresses)
        return to_lane(addresses, lane) if lane else addresses

    def seed(self, request: Request) -> Hashes:
        """The seed of the position that was just claimed, under a context that gives all candidates the same."""
        trail, _ = request.state[self]
        return trail.seeds[[len(request.tokens)]]

    def steps(
        self,
        reply: Trace,
        positions: Ints,
        keys: Keys,
        rng: np.random.Generator,
        admitted: Callable[[Words, Ints, Ints], Flags | None] | None = None,
    ) -> Steps:
        """What `claim` would have given at these positions of a recorded reply, for all of them at once."""
        trail, written = self._trail(reply.tokens), self.unit_map.of(reply.tokens[positions])
        units, masses = self.unit_map.group_rows(reply.candidates[positions], reply.probs[positions])
        if admitted and (flags := admitted(self.words, units, written)) is not None:
            masses = masses * flags
        located = self.context.locate(trail, positions.repeat(units.shape[1]), units.ravel())
        seeds, addresses = (table.reshape(units.shape) for table in located)
        used = masses > 0
        seeded = used & (seeds != NO_SEED)
        lanes = np.array([self.context.lane(trail, position) for position in positions.tolist()], dtype=np.uint64)
        first_seeds = seeds[np.arange(len(seeds)), used.argmax(axis=1)]
        rows = np.flatnonzero(seeded.any(axis=1))
        if self._skips_repeats:
            rows = rows[np.sort(np.unique((first_seeds + lanes)[rows], return_index=True)[1])]
        for row in rows[lanes[rows] > 0].tolist():
            addresses[row] = to_lane(addresses[row], lanes.item(row))
        addresses = np.where(seeded, addresses, NO_SEED)
        if (private := used & ~seeded)[rows].any():
            addresses[private] = rng.bit_generator.random_raw(np.count_nonzero(private))
        winners = (units == written[:, None]).argmax(axis=1)
        tables = (table[rows] for table in (positions, first_seeds, units, masses, addresses, winners))
        return Steps(reply.tokens, *tables, self.words, KeyedField(keys), rng)  # type: ignore[call-arg, arg-type]

    def evidence(self, text: Text) -> Evidence:
        trail = self._trail(text.tokens)
        seeds, addresses = self.context.locate(trail, np.arange(len(text)), self.unit_map.of(text.tokens))
        (positions,) = first_seen(addresses).nonzero()
        return Evidence(text, positions, seeds[positions], addresses[positions], trail, self.words)

    def _trail(self, tokens: Ints) -> Trail:
        trail = Trail(self.context, self._tables, len(tokens))
        trail.follow(tokens)
        return trail
