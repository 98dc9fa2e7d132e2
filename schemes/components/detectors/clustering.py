import math
from functools import partial

import numpy as np

from schemes.arrays import Floats, Hashes
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test
from schemes.components.field import Field
from schemes.kernels import first_seen
from schemes.tails import excess_tail, gamma_tail


class Clustering(Detector):
    """Counts each seed once: Q(H, Σ Z) over the H distinct seeds.

    A seed with m successors, whose −log(1 − U) sum to s, has Z = −log Q(m, s).
    """

    name = "clustering"
    number = 33

    def prepare(self, evidence: Evidence) -> Test:
        alone, clusters = _by_seed(evidence)

        def statistic(field: Field) -> Floats:
            return sum((_z(field, cluster) for cluster in clusters), field.exponential_sums(alone))

        return Test(statistic, partial(gamma_tail, len(alone) + len(clusters)))


class Excess(Detector):
    """Clustering that sums only the evidence above its median: S = Σ max(Z − log 2, 0), with its exact tail."""

    name = "excess"
    number = 33

    def prepare(self, evidence: Evidence) -> Test:
        alone, clusters = _by_seed(evidence)

        def statistic(field: Field) -> Floats:
            excesses = (np.maximum(_z(field, cluster) - math.log(2), 0) for cluster in clusters)
            return sum(excesses, field.excess_sums(alone))

        return Test(statistic, partial(excess_tail, len(alone) + len(clusters)))


def _z(field: Field, cluster: Hashes) -> Floats:
    return -np.log(gamma_tail(len(cluster), field.exponential_sums(cluster)))


def _by_seed(evidence: Evidence) -> tuple[Hashes, list[Hashes]]:
    """The addresses that have a seed to themselves, and the clusters that share one."""
    if first_seen(evidence.seeds).all():
        return evidence.addresses, []
    order = np.argsort(evidence.seeds, kind="stable")
    addresses = evidence.addresses[order]
    _, starts, sizes = np.unique(evidence.seeds[order], return_index=True, return_counts=True)
    shared = sizes > 1
    clusters = [addresses[start : start + size] for start, size in zip(starts[shared], sizes[shared], strict=True)]
    return addresses[starts[~shared]], clusters
