from typing import Any

import numpy as np
from pydantic import Field
from scipy.special import ndtr, ndtri

from schemes.arrays import Floats
from schemes.components.kinds import PRIVATE_SCORES, Trait
from schemes.components.scores import Score, Step
from schemes.components.words import Words


class Copula(Score):
    """Blend fresh normal noise η into every score: Ũ = Φ(ρ·Φ⁻¹(U) + √(1 − ρ²)·η).

    With `filter`, ρ is 0 for a unit that follows the previous token in one of a public corpus's 10,000 commonest pairs.
    """

    name = "copula"
    number = 14

    rho: float = Field(0.9, gt=0, le=1)
    filter: bool = False

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{"rho": 0.8}, {"rho": 0.9}, {"rho": 0.95}, {"rho": 0.9, "filter": True}]

    def gives(self) -> set[Trait]:
        return {PRIVATE_SCORES}

    def setup(self, words: Words) -> None:
        if self.filter:
            _ = words.pair_table

    def blur(self, uniforms: Floats, step: Step) -> Floats:
        rho: float | Floats = self.rho
        if self.filter and step.request.tokens:
            rho = np.where(step.addressing.words.in_common_pair(step.request.tokens[-1], step.units), 0, rho)
        return ndtr(rho * ndtri(uniforms) + (1 - rho**2) ** 0.5 * step.request.rng.standard_normal(len(uniforms)))
