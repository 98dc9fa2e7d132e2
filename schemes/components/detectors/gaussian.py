import math

from scipy.special import ndtri

from schemes.arrays import Floats
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test
from schemes.components.field import Field
from schemes.tails import normal_tail


class Gaussian(Detector):
    """1 − Φ(Σ Φ⁻¹(U)/√N) over the N distinct addresses."""

    name = "gaussian"
    number = 32

    def prepare(self, evidence: Evidence) -> Test:
        def normals(field: Field) -> Floats:
            return ndtri(field.uniforms(evidence.addresses))

        root = math.sqrt(len(evidence))
        return Test(lambda field: normals(field).sum(axis=0) / root, normal_tail, shares=normals)
