from functools import partial

from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test
from schemes.tails import gamma_tail


class Gamma(Detector):
    """Q(N, Σ −log(1 − U)) over the N distinct addresses."""

    name = "gamma"
    number = 32

    def prepare(self, evidence: Evidence) -> Test:
        return Test(lambda field: field.exponential_sums(evidence.addresses), partial(gamma_tail, len(evidence)))
