"""Exact statements about counts."""

from bisect import bisect_left
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from schemes.arrays import Floats


def tail(trials: ArrayLike, chance: ArrayLike, count: ArrayLike) -> Floats:
    """Pr[Binomial(trials, chance) ≥ count]."""
    trials, count = np.asarray(trials), np.asarray(count)
    return np.where(count > 0, special.betainc(np.maximum(count, 1), trials - count + 1, np.asarray(chance)), 1.0)


@cache
def cutoff(trials: int, chance: float, level: float) -> int:
    """The least count whose tail is at most `level`; `trials + 1` if none is."""
    return bisect_left(range(trials + 1), True, key=lambda count: bool(tail(trials, chance, count) <= level))
