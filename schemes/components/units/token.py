from collections.abc import Sequence

import numpy as np

from schemes.components.units import Unit, UnitMap


class Token(Unit):
    """Each token is its own class."""

    name = "token"
    number = 1

    def map(self, vocabulary: Sequence[str]) -> UnitMap:
        return UnitMap(np.empty(0, dtype=np.int64))
