"""Stage 5. A detector turns a text's keyed scores into a p-value."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from schemes.arrays import Floats
from schemes.components.addressing import Evidence
from schemes.components.base import Component
from schemes.components.field import Field

Test = Callable[[Field], Floats]


class Detector(Component):
    needs_model: ClassVar[bool] = False

    @abstractmethod
    def prepare(self, evidence: Evidence) -> Test:
        """Do the key-free work, once a text. The result gives a p-value for each key of a field."""

    def shares(self, evidence: Evidence, field: Field) -> Floats:
        """Each address's share of the evidence, under a field with one key."""
        return -np.log1p(-field.uniforms(evidence.addresses).ravel())
