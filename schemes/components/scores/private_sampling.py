from typing import Any

from pydantic import Field

from schemes.arrays import Floats
from schemes.components.scores import Score
from schemes.contract import Request


class PrivateSampling(Score):
    """Sample each position privately with probability `rate`."""

    name = "private-sampling"
    number = 16

    rate: float = Field(0.2, ge=0, lt=1)

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{"rate": rate} for rate in (0.1, 0.2)]

    def abstains(self, request: Request, probs: Floats) -> bool:
        return request.rng.random() < self.rate
