from typing import Any

import numpy as np

from schemes.arrays import Floats
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test
from schemes.components.kinds import GAUSSIAN, PLANAR
from schemes.components.vectors import VectorField, dot
from schemes.tails import gamma_tail


class ChiSquared(Detector):
    """‖Σ Z‖²/N is χ² with d degrees of freedom.

    With `residual_energy`, Σ ‖Z − mean‖² is χ² with d(N − 1), and the two combine as Q(2, −log p₁ − log p₂).
    """

    name = "chi-squared"
    number = 37
    reads = (GAUSSIAN, PLANAR)

    residual_energy: bool = False

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{}, {"residual_energy": True}]

    def prepare(self, evidence: Evidence) -> Test:
        count = len(evidence)

        def p_values(field: VectorField) -> Floats:
            vectors = field.vectors(evidence.addresses)
            total = vectors.sum(axis=1)
            aligned = dot(total, total) / count
            p_norm = gamma_tail(len(vectors) / 2, aligned / 2)
            if not self.residual_energy or count == 1:
                return p_norm
            spread = np.maximum(dot(vectors, vectors).sum(axis=0) - aligned, 0)
            return gamma_tail(2, -np.log(p_norm) - np.log(gamma_tail(len(vectors) * (count - 1) / 2, spread / 2)))

        return Test.from_p_values(p_values)
