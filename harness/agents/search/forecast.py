"""Guesses how designs will do from how earlier ones did: Thompson sampling on a Bayesian linear model."""

from collections.abc import Mapping, Sequence

import numpy as np

from evaluator.metrics import QUALITY, ROBUSTNESS, Metric
from harness.agents.search.designs import Design
from harness.results.entries import Entry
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
    worth = np.full(len(entries), FAILURE)
    if kept := [entry for entry in entries if entry.counts]:
        merits = weight * _standardised(kept, ROBUSTNESS) + (1 - weight) * _standardised(kept, QUALITY)
        worth[[entry.counts for entry in entries]] = merits
    return worth


def _standardised(entries: Sequence[Entry], metric: Metric) -> Floats:
    results = (result for entry in entries if (result := entry.result(metric)))
    merits, widths = np.array([(result.merit, result.high - result.low) for result in results]).T
    # Differences that are small beside the intervals must stay small.
    return (merits - merits.mean()) / max(merits.std(), widths.mean() / 4, 1e-9)
