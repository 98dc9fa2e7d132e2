"""What the baselines that count green tokens share."""

import math
from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from schemes.arrays import Floats, Hashes, Keys
from schemes.baselines.base import Baseline
from schemes.components.addressing import Evidence
from schemes.components.planting import Planted, PlantedField, Steps
from schemes.contract import Request
from schemes.kernels import counts_below
from schemes.prf import uniforms
from schemes.sampling import draw
from schemes.tails import binomial_tail


class Counting(Baseline):
    """A token is *green* if its U is below `green_share`. The test is the exact binomial tail of their number."""

    @property
    @abstractmethod
    def green_share(self) -> float: ...

    def test(self, evidence: Evidence, keys: Keys) -> Floats:
        return binomial_tail(len(evidence), self.green_share, counts_below(evidence.addresses, keys, self.green_share))

    def shares(self, evidence: Evidence, key: int) -> Floats:
        return (uniforms(evidence.addresses, key) < self.green_share).astype(np.float64)

    def statistics(self, shares: Floats) -> dict[str, float]:
        share, green = self.green_share, int(shares.sum())
        return {"green": green, "z": (green - share * len(shares)) / math.sqrt(len(shares) * share * (1 - share))}


class Reweighting(Counting):
    """Favours green tokens, and yet distorts nothing.

    A step's uniforms have a few *turns*, such as U and 1 − U, which are all equally likely under the key. The
    distributions that the turns give average to the model's. Turn 0 leaves the uniforms as they are.
    """

    @abstractmethod
    def reweighted(self, values: Floats, probs: Floats) -> Floats:
        """From uniforms and probabilities, both (…, candidates), to a distribution for each turn.

        The result is (…, turns, candidates).
        """

    @abstractmethod
    def turned(self, values: Floats, turns: np.ndarray) -> Floats:
        """The uniforms after those turns."""

    def pick(self, request: Request, addresses: Hashes, probs: Floats) -> int:
        return draw(request.rng, self.reweighted(uniforms(addresses, request.key), probs)[0])

    def planted_test(self, steps: Steps) -> Callable[[Evidence], Floats]:
        """Each step's uniforms take a turn, drawn in proportion to the chance that it gives the winner."""
        values = steps.field.uniforms(steps.addresses.ravel())
        by_draw = values.reshape(*steps.masses.shape, steps.draws).transpose(0, 2, 1)
        probs = steps.masses / steps.masses.sum(axis=1, keepdims=True)
        tables = self.reweighted(by_draw, np.broadcast_to(probs[:, None], by_draw.shape))
        chances = tables[np.arange(len(tables)), :, :, steps.winners].cumsum(axis=2)  # (steps, draws, turns)
        turns = (chances < steps.rng.random((*chances.shape[:2], 1)) * chances[..., -1:]).sum(axis=2)
        planted = Planted(steps.index, lambda cells: self.turned(values[cells], turns[steps.rows(cells)]))
        field, share = PlantedField(steps.field, planted), self.green_share
        return lambda found: binomial_tail(len(found), share, (field.uniforms(found.addresses) < share).sum(axis=0))
