from typing import Any

import numpy as np
from pydantic import Field
from scipy.special import ndtr, ndtri

from schemes.arrays import Floats, Ints
from schemes.components.kinds import PRIVATE_SCORES, Trait
from schemes.components.planting import Steps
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
        return _blended(uniforms, rho, step.request.rng.standard_normal(len(uniforms)))

    def unblur(self, blurred: Floats, cells: Ints, steps: Steps) -> Floats:
        rho: float | Floats = self.rho
        if self.filter:
            positions = steps.positions[steps.rows(cells)]
            common = steps.words.in_common_pair(steps.tokens[positions - 1], steps.units.take(cells))
            rho = np.where(common & (positions > 0), 0, rho)[:, None]
        return _blended(blurred, rho, ndtri(steps.private(self.name, cells)))


def _blended(uniforms: Floats, rho: float | Floats, normals: Floats) -> Floats:
    return ndtr(rho * ndtri(uniforms) + (1 - rho**2) ** 0.5 * normals)
