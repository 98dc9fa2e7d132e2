import math

import numpy as np
from pydantic import NonNegativeFloat

from schemes import prf
from schemes.arrays import Floats, Hashes, Ints
from schemes.components.planting import Planted, Steps
from schemes.components.scores import Step
from schemes.components.seal import Chain
from schemes.components.tiers import CHANCES, EDGES, tiers
from schemes.components.transforms import Transform
from schemes.components.transforms.gumbel_race import plant_races
from schemes.components.words import Words
from schemes.jit import kernel
from schemes.kernels import row_of, with_room

_NO_RANGES = np.zeros((0, 3), dtype=np.uint64)


class SealedRace(Transform):
    """A residual race in which a score fixes only a tier, and a seal picks Ũ within it. It gives a second test.

    The tiers are U < 7/8, U < 23/24 and the rest. Each address keeps the range in which its Ũ may lie, at first its
    tier. The least −log Ũ / M wins, at time τ. Each loser's range is multiplied by e^(τ·M), and cut off at 1. The
    winner's becomes (0, 1). The seals are private until Σ −log Σ M² reaches `private_nats`, so that replies part.
    """

    name = "sealed-race"
    reuses_seeds = seals = True

    private_nats: NonNegativeFloat = 16.0

    def setup(self, words: Words) -> None:
        _ = words.characters

    def pick(self, step: Step) -> int:
        request = step.request
        chain, gathered, ranges, count = request.state.get(self.name) or (
            Chain(step.addressing.words), 0.0, _NO_RANGES, 0
        )  # fmt: skip
        if gathered < self.private_nats:
            seals, gathered = request.rng.random(len(step.units)), gathered - math.log(step.masses @ step.masses)
        else:
            seals = prf.uniforms(prf.addresses(chain.follow(request.tokens)[-1:], step.units), request.key)
        ranges = with_room(ranges, count + len(seals))
        winner, added = _race(ranges, step.addresses, tiers(step.uniforms()), EDGES, seals, step.masses)
        request.state[self.name] = chain, gathered, ranges, count + added
        return winner

    def plant(self, steps: Steps) -> Planted:
        """Drawing Ũ anew within its range at each race changes no distribution: it might as well be drawn once."""

        def within_tier(uniforms: Floats, cells: Ints) -> Floats:
            own = tiers(uniforms)
            return EDGES[own] + CHANCES[own] * steps.private(self.name, cells)

        return plant_races(steps, steps.masses).then(within_tier)


@kernel
def _race(
    ranges: Hashes, addresses: Hashes, own_tiers: Ints, edges: Floats, seals: Floats, masses: Floats
) -> tuple[int, int]:
    """The winner, and how many ranges are new. `ranges` is a tally with a range's two ends in place of a count."""
    ends, rows = ranges.view(np.float64), np.empty(len(addresses), dtype=np.int64)
    winner, least, added = 0, np.inf, 0
    for u in range(len(addresses)):
        row = rows[u] = row_of(ranges, addresses[u])
        if not ranges[row, 1]:
            ranges[row, 0], ends[row, 1], ends[row, 2] = addresses[u], edges[own_tiers[u] + 1], edges[own_tiers[u]]
            added += 1
        time = -math.log(ends[row, 2] + seals[u] * (ends[row, 1] - ends[row, 2])) / masses[u]
        if time < least:
            winner, least = u, time
    for u, row in enumerate(rows):
        growth = math.exp(least * masses[u])
        ends[row, 1], ends[row, 2] = min(ends[row, 1] * growth, 1.0), ends[row, 2] * growth
    ends[rows[winner], 1], ends[rows[winner], 2] = 1.0, 0.0
    return winner, added
