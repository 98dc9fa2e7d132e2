"""Stage 5. A detector turns a text's keyed scores into a p-value."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from schemes.arrays import Floats
from schemes.components.addressing import Evidence
from schemes.components.base import Component
from schemes.components.field import Field
from schemes.components.kinds import SWEPT, UNIFORMS, Kind
from schemes.components.vectors import VectorField, unit_length
from schemes.tails import as_p_values


class Test(NamedTuple):
    """The halves are apart so that, of many channels, only the greatest statistic needs its tail."""

    statistic: Callable[[Any], Floats]  # From a field, of a kind that the detector reads, to a number for each key.
    tail: Callable[[Floats], Floats]  # It falls as the statistic rises.
    breadth: int = 1  # About how many scores it reads for each address.
    # From a field with one key to each address's share of the evidence, if that is not `usual_shares`.
    shares: Callable[[Any], Floats] | None = None

    @classmethod
    def from_p_values(cls, p_values: Callable[[Any], Floats]) -> Self:
        return cls(lambda field: -p_values(field), lambda negated: as_p_values(-negated))


class Detector(Component):
    needs_model: ClassVar[bool] = False
    reads: ClassVar[tuple[Kind, ...]] = (UNIFORMS, SWEPT)

    @abstractmethod
    def prepare(self, evidence: Evidence) -> Test:
        """Do the key-free work, once a text. There is at least one address."""


def usual_shares(evidence: Evidence, field: Field) -> Floats:
    """Each score's surprise. Vectors are scored from the direction that they lean to."""
    if not isinstance(field, VectorField):
        return surprise(field.uniforms(evidence.addresses)).ravel()
    vectors = field.vectors(evidence.addresses)
    return surprise(field.geometry.uniform(unit_length(vectors.sum(axis=1, keepdims=True)), vectors)).ravel()


def surprise(uniforms: Floats) -> Floats:
    """−log(1 − U), which is Exp(1) under the null. It stays finite where a derived U rounds to 1."""
    return -np.log(np.maximum(1 - uniforms, 2.0**-53))
