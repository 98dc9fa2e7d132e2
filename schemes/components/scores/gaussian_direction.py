from typing import Any

from pydantic import Field
from scipy.special import ndtr, ndtri

from schemes.arrays import Floats
from schemes.components.kinds import GAUSSIAN, PLANAR, Kind
from schemes.components.vectors import Geometry, dot


class GaussianDirection(Geometry):
    """Ũ = Φ(A·Z), for keyed Z ~ N(0, I) and a unit vector A that each reply draws privately."""

    name = "gaussian-direction"
    number = 19
    on_sphere = False

    dimension: int = Field(2, ge=1, le=16)

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{"dimension": dimension} for dimension in (2, 1, 4)]

    @property
    def coordinates(self) -> int:
        return self.dimension

    def leaves(self) -> Kind:
        return PLANAR if self.dimension == 2 else GAUSSIAN

    def uniform(self, directions: Floats, vectors: Floats) -> Floats:
        return ndtr(dot(directions, vectors))

    def with_uniform(self, directions: Floats, normals: Floats, uniforms: Floats) -> Floats:
        return normals + (ndtri(uniforms) - dot(directions, normals)) * directions
