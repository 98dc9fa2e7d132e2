import math

import numpy as np

from schemes.arrays import Floats, Hashes
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test
from schemes.components.field import Field
from schemes.tails import excess_tail, gamma_tail


class Excess(Detector):
    """Sums only the evidence above its median: S = Σ max(Z − log 2, 0) over the distinct seeds.

    A seed with m successors, whose −log(1 − U) sum to s, has Z = −log Q(m, s).
    """

    name = "excess"
    number = 33

    def prepare(self, evidence: Evidence) -> Test:
        alone, clusters = _by_seed(evidence)

        def test(field: Field) -> Floats:
            total = field.excess_sums(alone)
            for cluster in clusters:
                z = -np.log(gamma_tail(len(cluster), field.exponential_sums(cluster)))
                total += np.maximum(z - math.log(2), 0)
            return excess_tail(len(alone) + len(clusters), total)

        return test


def _by_seed(evidence: Evidence) -> tuple[Hashes, list[Hashes]]:
    """The addresses that have a seed to themselves, and the clusters that share one."""
    order = np.argsort(evidence.seeds, kind="stable")
    addresses = evidence.addresses[order]
    _, starts, sizes = np.unique(evidence.seeds[order], return_index=True, return_counts=True)
    shared = sizes > 1
    clusters = [addresses[start : start + size] for start, size in zip(starts[shared], sizes[shared], strict=True)]
    return addresses[starts[~shared]], clusters
