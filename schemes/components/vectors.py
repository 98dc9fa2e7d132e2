"""Private geometries: a keyed vector Z at each address, which each reply looks at from a private direction A."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from schemes import vector_math
from schemes.arrays import Floats, Hashes, Ints
from schemes.components.field import Field, inside
from schemes.components.kinds import PRIVATE_SCORES, Trait
from schemes.components.planting import Index, Planted, Steps
from schemes.components.scores import Score
from schemes.contract import Request
from schemes.jit import inlined, kernel
from schemes.kernels import in_lanes
from schemes.prf import NO_SEED

_SINE_SERIES = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(10, -1, -1))


class Geometry(Score):
    """Arrays of vectors have their coordinates first."""

    rules: ClassVar[Mapping[str, str]] = {"uniform": "with_uniform"}
    on_sphere: ClassVar[bool]

    @property
    @abstractmethod
    def coordinates(self) -> int: ...

    @abstractmethod
    def uniform(self, directions: Floats, vectors: Floats) -> Floats:
        """Ũ(A, Z), which is uniform for every unit vector A."""

    def with_uniform(self, directions: Floats, normals: Floats, uniforms: Floats) -> Floats:
        """Invert `uniform`: turn vectors from N(0, I) into such vectors given that their Ũ is `uniforms`."""
        raise NotImplementedError

    def gives(self) -> set[Trait]:
        return {PRIVATE_SCORES}

    def for_reply(self, field: Field, request: Request) -> Field:
        return VectorField(field, self, unit_length(request.rng.normal(size=(self.coordinates, 1, 1))))

    def possible_fields(self, field: Field) -> list[Field]:
        return [VectorField(field, self, np.eye(self.coordinates)[0, :, None, None])]

    def plant_source(self, planted: Planted, steps: Steps) -> Planted:
        """Plant the lanes that each vector is made from, since dependent channels follow from those."""
        coordinates, addresses = self.coordinates, planted.index.addresses
        lanes = coordinates + coordinates % 2
        directions = unit_length(steps.rng.normal(size=(coordinates, 1, steps.draws)))

        def values(laned_cells: Ints) -> Floats:
            own_lanes, repeated = np.divmod(laned_cells, len(addresses))
            cells, places = np.unique(repeated, return_inverse=True)
            normals = normal_vectors(steps.field, addresses[cells], lanes)
            normals[:coordinates] = self.with_uniform(directions, normals[:coordinates], inside(planted.values(cells)))
            return _inverse_box_muller(normals)[own_lanes, places]

        laned = in_lanes(addresses, lanes).reshape(lanes, -1)
        return Planted(Index(np.where(addresses == NO_SEED, NO_SEED, laned)), values)


@dataclass(eq=False)
class VectorField(Field):
    """Generation reads its uniforms. A detector does not know the direction, and reads its vectors."""

    source: Field
    geometry: Geometry
    direction: Floats

    def __post_init__(self) -> None:
        self.keys = self.source.keys

    def vectors(self, addresses: Hashes) -> Floats:
        """Z, as (coordinates, addresses, keys)."""
        vectors = normal_vectors(self.source, addresses, self.geometry.coordinates)
        return unit_length(vectors) if self.geometry.on_sphere else vectors

    def uniforms(self, addresses: Hashes) -> Floats:
        return self.geometry.uniform(self.direction, self.vectors(addresses))


def normal_vectors(field: Field, addresses: Hashes, coordinates: int) -> Floats:
    lanes = field.lanes(addresses, coordinates + coordinates % 2)
    _box_muller(lanes.reshape(len(lanes), -1))
    return lanes[:coordinates]


def dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("d...,d...->...", first, second)


def unit_length(vectors: Floats) -> Floats:
    return vectors / np.sqrt(dot(vectors, vectors))


@inlined
def cosine_of_turn(turn: float) -> float:
    """cos 2πt for t in [−1, 1], as the sine of an angle within ±π/2. Unlike the C library's, it vectorises."""
    angle = 2 * math.pi * (abs(abs(turn) - 0.5) - 0.25)
    total = 0.0
    for i in range(len(_SINE_SERIES)):
        total = total * (angle * angle) + _SINE_SERIES[i]
    return angle * total


@kernel
def _box_muller(rows: Floats) -> None:
    """Turn each pair of rows from uniforms into normals."""
    for row in range(0, len(rows), 2):
        first, second = rows[row], rows[row + 1]
        for i in range(len(first)):
            radius, turn = math.sqrt(-2 * vector_math.log(first[i])), second[i]
            first[i], second[i] = radius * cosine_of_turn(turn), radius * cosine_of_turn(turn - 0.25)


def _inverse_box_muller(normals: Floats) -> Floats:
    first, second, uniforms = normals[::2], normals[1::2], np.empty_like(normals)
    uniforms[::2], uniforms[1::2] = np.exp(-(first**2 + second**2) / 2), np.arctan2(-second, -first) / (2 * np.pi) + 0.5
    return uniforms
