import math
from functools import partial

import numpy as np
from scipy.special import i0e

from schemes.arrays import Floats
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test
from schemes.components.field import Field
from schemes.components.kinds import ANY_ANGLE, QUANTILES, Trait
from schemes.tails import as_p_values, cosine_tail


class Quantile(Detector):
    """S = Σ cos 2π(R − U(a)): how near each unit's ordering score R lies to its seed's offset."""

    name = "quantile"
    number = 34
    reads = (QUANTILES,)

    def prepare(self, evidence: Evidence) -> Test:
        def cosines(field: Field) -> Floats:
            return np.cos(_angles(evidence, field))

        return Test(lambda field: cosines(field).sum(axis=0), partial(cosine_tail, len(evidence)), shares=cosines)


class QuantileWheel(Detector):
    """I₀(κ)^N / I₀(κS), where S is the length of the summed unit vectors at the angles 2π(R − U(a)).

    That is the inverse of an e-value, with κ = 2·√(log 2000 / N).
    """

    name = "quantile-wheel"
    number = 42
    reads = (QUANTILES,)

    def gives(self) -> set[Trait]:
        return {ANY_ANGLE}

    def prepare(self, evidence: Evidence) -> Test:
        kappa = 2 * math.sqrt(math.log(2000) / len(evidence))

        def length(field: Field) -> Floats:
            angles = _angles(evidence, field)
            return np.hypot(np.cos(angles).sum(axis=0), np.sin(angles).sum(axis=0))

        def tail(lengths: Floats) -> Floats:
            return as_p_values(np.exp(len(evidence) * _log_i0(kappa) - _log_i0(kappa * lengths)))

        def shares(field: Field) -> Floats:
            angles = _angles(evidence, field)
            return np.cos(angles - np.angle(np.exp(1j * angles).sum()))

        return Test(length, tail, shares=shares)


def _angles(evidence: Evidence, field: Field) -> Floats:
    return 2 * np.pi * (field.uniforms(evidence.addresses) - field.offsets(evidence.seeds))


def _log_i0(x: float | Floats) -> Floats:
    return np.log(i0e(x)) + x
