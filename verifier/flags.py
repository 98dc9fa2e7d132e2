"""Counts how many fresh keys flag a text, and finds the count that a sound detector would least likely give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from schemes.arrays import Floats, Ints
from verifier import binomial

# Dense, so that a detector cannot be sound at the levels that are tested and move p-values down between them.
POOLED_ALPHAS = np.array(
    [1e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 2e-3, 5e-3, 0.008, 0.01, 0.015, 0.02, 0.03, 0.05, 0.1, 0.2]
)


@dataclass(frozen=True)
class Excess:
    """`count` of `trials` p-values were at most `alpha`."""

    where: str
    alpha: float
    count: int
    trials: int
    p_value: float

    def __str__(self) -> str:
        return (
            f"{self.where}, {self.count:,} of {self.trials:,} fresh keys gave p ≤ {self.alpha:g}, where at most "
            f"{self.trials * self.alpha:,.3g} are expected"
        )


def count_flags(p_values: Floats, alphas: Floats) -> Ints:
    """How many p-values are at most each of the rising `alphas`."""
    return np.sort(p_values[p_values <= alphas[-1]]).searchsorted(alphas, side="right")


def largest_excess(places: Sequence[str], counts: Ints, trials: Ints, alphas: Floats) -> Excess:
    """`counts` is (places, alphas). The p-value is the least tail, not yet corrected for how many were looked at."""
    tails = binomial.tail(trials[:, None], alphas, counts)
    tied = np.where(tails == tails.min(), counts / (np.maximum(trials[:, None], 1) * alphas), -1)
    row, column = np.unravel_index(tied.argmax(), tails.shape)
    return Excess(
        places[int(row)], float(alphas[column]), int(counts[row, column]), int(trials[row]), float(tails.min())
    )


def pooled_excess(groups: Sequence[str], counts: Ints, trials: Ints) -> tuple[Excess, int]:
    """The largest excess at `POOLED_ALPHAS` in a group of texts or in all, and how many counts were looked at.

    Every text must have had keys of its own, so that its flags are independent of the others'.
    """
    names = list(dict.fromkeys(groups))
    members = np.vstack([np.array(groups) == np.array(names)[:, None], np.ones(len(groups), dtype=bool)])
    places = [f"Pooled over all {name}" for name in [*names, "texts"]]
    return largest_excess(places, members @ counts, members @ trials, POOLED_ALPHAS), len(places) * len(POOLED_ALPHAS)
