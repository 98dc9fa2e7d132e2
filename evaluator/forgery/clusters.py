"""Sorts replies by the features that they favour, which finds a scheme's channels without the key.

In each cluster, a feature is written at an unknown multiple of its expected rate, with a Gamma prior. Each reply in
turn leaves its cluster, and joins one at random, in proportion to how well the members predict it (Gibbs sampling).
"""

import numpy as np

from evaluator.forgery.learning import Counts
from schemes.arrays import Floats, Ints
from schemes.jit import kernel
from schemes.vector_math import log

_PRIOR = 0.5
_MOST_CLUSTERS, _LEAST_MEMBERS = 64, 8
# Of each sweep. Cooling slowly keeps two channels from settling in one cluster.
_TEMPERATURES = np.linspace(3, 0.7, 32)
_LEAST_EXPECTED = 0.02  # A feature that a reply had less chance to write, and did not, says almost nothing.


def clusters(counts: Counts, replies: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """The cluster of each of the first `replies`, and by how many nats each fits it better than the model."""
    rows = slice(counts.starts[replies])
    feature, written, expected = counts.feature[rows], counts.written[rows], counts.expected[rows]
    shared = np.bincount(feature, written > 0) >= 2
    kept = shared[feature] & ((written > 0) | (expected >= _LEAST_EXPECTED))
    starts = np.append(0, kept.cumsum())[counts.starts[: replies + 1]]
    table = (
        starts,
        (shared.cumsum() - 1)[feature[kept]],
        written[kept].astype(np.float64),
        expected[kept].astype(np.float64),
    )
    size = max(min(_MOST_CLUSTERS, replies // _LEAST_MEMBERS), 1)
    labels, fits = np.full(replies, -1), np.zeros(replies)
    seen, due = np.full((2, np.count_nonzero(shared), size), _PRIOR)
    for temperature in _TEMPERATURES:
        _sweep(*table, seen, due, labels, fits, temperature * rng.gumbel(size=(replies, size)))
    return labels, fits


@kernel
def _sweep(
    starts: Ints,
    feature: Ints,
    written: Floats,
    expected: Floats,
    seen: Floats,
    due: Floats,
    labels: Ints,
    fits: Floats,
    noise: Floats,
) -> None:
    """`seen` and `due` are (features, clusters). The rate at which a cluster writes a feature is their ratio."""
    for reply in range(len(labels)):
        fit = np.zeros(seen.shape[1])
        for row in range(starts[reply], starts[reply + 1]):
            a, b, chance = seen[feature[row]], due[feature[row]], expected[row]
            if labels[reply] >= 0:
                a[labels[reply]] -= written[row]
                b[labels[reply]] -= chance
            for cluster in range(len(fit)):  # The negative binomial's probability, over the model's own.
                fit[cluster] += chance - a[cluster] * log(1 + chance / b[cluster])
            if written[row]:
                for cluster in range(len(fit)):
                    fit[cluster] += written[row] * log(a[cluster] / (b[cluster] + chance))
        labels[reply] = best = (fit + noise[reply]).argmax()
        fits[reply] = fit[best]
        for row in range(starts[reply], starts[reply + 1]):
            seen[feature[row], best] += written[row]
            due[feature[row], best] += expected[row]
