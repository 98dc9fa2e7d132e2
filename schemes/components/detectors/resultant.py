from functools import partial

import numpy as np

from schemes.arrays import Floats
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test
from schemes.components.kinds import SIGNED
from schemes.components.vectors import VectorField, dot
from schemes.tails import binomial_tail, resultant_tail

_MOST_ANCHORS = 16
_CAP_AREAS = (1 / 16, 1 / 8, 1 / 4)


class Resultant(Detector):
    """The length of Σ Z, against that of N uniform unit vectors."""

    name = "resultant"
    number = 38
    reads = (SIGNED,)

    def prepare(self, evidence: Evidence) -> Test:
        def length(field: VectorField) -> Floats:
            return np.linalg.norm(field.vectors(evidence.addresses).sum(axis=1), axis=0)

        return Test(length, partial(resultant_tail, len(evidence)))


class Caps(Detector):
    """Counts the Z in caps of area 1/16, 1/8 and 1/4 around each of the first 16. Each count is binomial."""

    name = "caps"
    number = 38
    reads = (SIGNED,)

    def prepare(self, evidence: Evidence) -> Test:
        anchors = min(len(evidence), _MOST_ANCHORS)

        def p_values(field: VectorField) -> Floats:
            vectors = field.vectors(evidence.addresses)
            fullest = np.zeros((len(_CAP_AREAS), len(field.keys)), dtype=np.int64)
            for anchor in range(anchors):
                cosines = dot(vectors[:, anchor, None], vectors)
                others = [(cosines >= 1 - 2 * area).sum(axis=0) - 1 for area in _CAP_AREAS]
                fullest = np.maximum(fullest, others)
            tails = [binomial_tail(len(evidence) - 1, *cap) for cap in zip(_CAP_AREAS, fullest, strict=True)]
            return len(_CAP_AREAS) * anchors * np.min(tails, axis=0)

        return Test.from_p_values(p_values)
