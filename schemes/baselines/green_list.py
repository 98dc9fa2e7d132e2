import math
from typing import NoReturn

import numpy as np
from pydantic import Field

from schemes.arrays import Floats, Hashes
from schemes.baselines.counting import Counting
from schemes.components.planting import Inexact, Steps
from schemes.compose import Addressed
from schemes.contract import Request
from schemes.prf import uniforms
from schemes.sampling import draw


class GreenList(Counting):
    """Kirchenbauer et al.: tokens with U < γ are green, and their logits gain δ. This distorts the model."""

    class Parameters(Addressed):
        gamma: float = Field(0.25, gt=0, lt=1)
        delta: float = Field(2.0, ge=0, le=100)

    skips_repeats = False

    @property
    def green_share(self) -> float:
        return float(self.parameters.gamma)

    def pick(self, request: Request, addresses: Hashes, probs: Floats) -> int:
        green = uniforms(addresses, request.key) < self.parameters.gamma
        return draw(request.rng, np.where(green, probs * math.exp(self.parameters.delta), probs))

    def planted_test(self, steps: Steps) -> NoReturn:
        raise Inexact("a green list distorts the model's replies")
