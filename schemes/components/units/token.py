import numpy as np

from schemes.components.units import Unit, UnitMap
from schemes.components.words import Words


class Token(Unit):
    """Each token is its own class."""

    name = "token"
    number = 1

    def map(self, words: Words) -> UnitMap:
        return UnitMap(np.empty(0, dtype=np.int64))
