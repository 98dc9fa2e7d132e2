"""Guesses how designs will do from how earlier ones did: Thompson sampling on a Bayesian linear model."""

from collections.abc import Mapping, Sequence

import numpy as np

from harness.agents.search.designs import Design
from harness.results.leaderboard import Entry, scored
from schemes.arrays import Floats

EFFECT = 0.5  # The prior spread of one feature's effect, and
NOISE = 0.5  # that of a measurement, in standard deviations of the results so far.
FAILURE = -2.0  # What a rejected scheme counts as, in the same units.


def ranked(candidates: Sequence[Design], results: Mapping[Design, Entry], rng: np.random.Generator) -> list[Design]:
    """The most promising first, under one draw of the effects and of the weight of robustness against quality."""
    features = sorted({feature for design in (*candidates, *results) for feature in design.features})

    def table(designs: Sequence[Design]) -> Floats:
        rows = [[feature in design.features for feature in features] for design in designs]
        return np.array(rows, dtype=float).reshape(len(designs), len(features))

    tried, worth = table(list(results)), _worth(list(results.values()), weight=rng.uniform(0.6, 1))
    precision = tried.T @ tried / NOISE**2 + np.eye(len(features)) / EFFECT**2
    mean = np.linalg.solve(precision, tried.T @ worth / NOISE**2)
    effects = mean + np.linalg.solve(np.linalg.cholesky(precision).T, rng.standard_normal(len(features)))
    return [candidates[index] for index in np.argsort(-table(candidates) @ effects, kind="stable")]


def _worth(entries: Sequence[Entry], weight: float) -> Floats:
    """Varying the weight spreads the search along the front."""
    rows = [scored(entry) for entry in entries]
    good = np.array([row["status"] == "accepted" and row["disqualified"] is None for row in rows], dtype=bool)
    worth = np.full(len(rows), FAILURE)
    if kept := [row for row, is_good in zip(rows, good, strict=True) if is_good]:
        worth[good] = weight * _standardised(kept, "robustness") - (1 - weight) * _standardised(kept, "quality")
    return worth


def _standardised(rows: Sequence[Entry], objective: str) -> Floats:
    values, lows, highs = (np.array([row[objective][part] for row in rows]) for part in ("value", "low", "high"))
    # Differences that are small beside the intervals must stay small.
    return (values - values.mean()) / max(values.std(), (highs - lows).mean() / 4, 1e-9)
