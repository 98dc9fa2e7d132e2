import math
from typing import NoReturn

import numpy as np
from pydantic import Field

from schemes.arrays import Floats, Hashes, Keys
from schemes.baselines.base import Baseline
from schemes.components.addressing import Evidence
from schemes.components.planting import Inexact, Steps
from schemes.compose import Addressed
from schemes.contract import Request
from schemes.kernels import counts_below
from schemes.prf import uniforms
from schemes.sampling import draw
from schemes.tails import binomial_tail


class GreenList(Baseline):
    """Kirchenbauer et al.: tokens with U < γ are green, and their logits gain δ. This distorts the model."""

    class Parameters(Addressed):
        gamma: float = Field(0.25, gt=0, lt=1)
        delta: float = Field(2.0, ge=0, le=100)

    skips_repeats = False

    def pick(self, request: Request, addresses: Hashes, probs: Floats) -> int:
        green = uniforms(addresses, request.key) < self.parameters.gamma
        return draw(request.rng, np.where(green, probs * math.exp(self.parameters.delta), probs))

    def test(self, evidence: Evidence, keys: Keys) -> Floats:
        gamma = self.parameters.gamma
        return binomial_tail(len(evidence), gamma, counts_below(evidence.addresses, keys, gamma))

    def planted_test(self, steps: Steps) -> NoReturn:
        raise Inexact("a green list distorts the model's replies")

    def shares(self, evidence: Evidence, key: int) -> Floats:
        return (uniforms(evidence.addresses, key) < self.parameters.gamma).astype(np.float64)

    def statistics(self, shares: Floats) -> dict[str, float]:
        gamma, green = self.parameters.gamma, int(shares.sum())
        return {"green": green, "z": (green - gamma * len(shares)) / math.sqrt(len(shares) * gamma * (1 - gamma))}
