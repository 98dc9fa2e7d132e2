"""Counts how many fresh keys flag a text, and finds the count that a sound detector would least likely give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from schemes.arrays import Floats, Ints
from schemes.secret import Secret
from verifier import binomial

_LEVELS = 20
_ALWAYS = (1e-6, 0.01)  # The least p-value that rankings credit, and the one that counts as a detection.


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


def pooled_alphas(secret: Secret) -> Floats:
    """From 10⁻⁶ to ½. They move in each run, or a detector could round p-values down to just above a tested level."""
    steps = (np.arange(_LEVELS) + secret.rng().random(_LEVELS)) / _LEVELS
    return np.unique([*_ALWAYS, *(float(f"{alpha:.2g}") for alpha in 1e-6 * 5e5**steps)])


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


def pooled_excess(groups: Sequence[str], counts: Ints, trials: Ints, alphas: Floats) -> tuple[Excess, int]:
    """The largest excess in a group of texts or in all, and how many counts were looked at.

    Every text must have had keys of its own, so that its flags are independent of the others'.
    """
    names = list(dict.fromkeys(groups))
    members = np.vstack([np.array(groups) == np.array(names)[:, None], np.ones(len(groups), dtype=bool)])
    places = [f"Pooled over all {name}" for name in [*names, "texts"]]
    return largest_excess(places, members @ counts, members @ trials, alphas), len(places) * len(alphas)
