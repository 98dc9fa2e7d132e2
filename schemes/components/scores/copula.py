import math
from typing import Any

from pydantic import Field
from scipy.special import ndtr, ndtri

from schemes.arrays import Floats
from schemes.components.scores import Score
from schemes.contract import Request


class Copula(Score):
    """Blend fresh normal noise η into every score: Ũ = Φ(ρ·Φ⁻¹(U) + √(1 − ρ²)·η)."""

    name = "copula"
    number = 14

    rho: float = Field(0.9, gt=0, le=1)

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{"rho": rho} for rho in (0.8, 0.9, 0.95)]

    def blur(self, uniforms: Floats, masses: Floats, request: Request) -> Floats:
        noise = request.rng.normal(scale=math.sqrt(1 - self.rho**2), size=len(uniforms))
        return ndtr(self.rho * ndtri(uniforms) + noise)
