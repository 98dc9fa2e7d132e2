from typing import Any, Literal

import numpy as np

from schemes.arrays import Floats
from schemes.components.kinds import SIGNED, UNSIGNED, Kind
from schemes.components.vectors import Geometry, dot, unit_length

_COORDINATES = {"signed": 3, "axis": 3, "complex-ray": 6, "rotation": 4}
_NEWTON_STEPS = 4  # From the cube root, these reach the precision of a float.


class Spherical(Geometry):
    """Ũ grows as a keyed point Z on a sphere nears the point A that each reply draws privately.

    signed (S²): (1 + A·Z)/2. axis (S²): |A·Z|. complex-ray (C³): r(2 − r) for r = |A*Z|².
    rotation (S³): (2/π)(asin r + r√(1 − r²)) for r = |A·Z|.
    """

    name = "spherical"
    number = 20
    on_sphere = True

    shape: Literal["signed", "axis", "complex-ray", "rotation"] = "signed"

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{"shape": shape} for shape in _COORDINATES]

    @property
    def coordinates(self) -> int:
        return _COORDINATES[self.shape]

    def leaves(self) -> Kind:
        return SIGNED if self.shape == "signed" else UNSIGNED

    def uniform(self, directions: Floats, vectors: Floats) -> Floats:
        cosine = dot(directions, vectors)
        if self.shape == "signed":
            return (1 + cosine) / 2
        if self.shape == "axis":
            return np.abs(cosine)
        if self.shape == "complex-ray":
            r = cosine**2 + dot(times_i(directions), vectors) ** 2
            return r * (2 - r)
        r = np.minimum(np.abs(cosine), 1)
        return 2 / np.pi * (np.arcsin(r) + r * np.sqrt(1 - r * r))

    def with_uniform(self, directions: Floats, normals: Floats, uniforms: Floats) -> Floats:
        """Ũ fixes the angle from A alone. The vector's length, and its bearings along and across A, stay."""
        along = dot(directions, normals) * directions
        if self.shape == "complex-ray":
            along += dot(times_i(directions), normals) * times_i(directions)
        bearing, cosine = directions if self.shape == "signed" else unit_length(along), self._cosine(uniforms)
        turned = cosine * bearing + np.sqrt(1 - cosine**2) * unit_length(normals - along)
        return np.sqrt(dot(normals, normals)) * turned

    def _cosine(self, uniforms: Floats) -> Floats:
        if self.shape == "signed":
            return 2 * uniforms - 1
        if self.shape == "axis":
            return uniforms
        if self.shape == "complex-ray":
            return np.sqrt(1 - np.sqrt(1 - uniforms))
        # For r = cos(x/2), the formula becomes x − sin x = π(1 − Ũ).
        target = np.pi * (1 - uniforms)
        x = np.cbrt(6 * target)
        for _ in range(_NEWTON_STEPS):
            x -= (x - np.sin(x) - target) / (1 - np.cos(x))
        return np.cos(x / 2)


def times_i(vectors: Floats) -> Floats:
    """A vector of C³ is its three real parts, then its three imaginary parts."""
    return np.concatenate([-vectors[3:], vectors[:3]])
