import numpy as np

from schemes.arrays import Floats, Ints
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test, usual_shares
from schemes.contract import Text
from schemes.tails import gamma_tail, weighted_gamma_tail


class WeightedGamma(Detector):
    """Σ η·−log(1 − U), where η runs from 1 to 3.5 with the token's surprisal under the model."""

    name = "weighted-gamma"
    number = 35
    needs_model = True

    def prepare(self, evidence: Evidence) -> Test:
        weights = surprisal_weights(evidence.text, evidence.positions)
        return Test(
            lambda field: field.exponential_sums(evidence.addresses, weights),
            lambda sums: tail(weights, sums),
            shares=lambda field: weights * usual_shares(evidence, field),
        )


def surprisal_weights(text: Text, positions: Ints) -> Floats:
    """η = 1 + round(4·clip(−log p̂, 0, 2.5))/4."""
    return 1 + np.round(4 * np.clip(-text.signal("logprobs")[positions].astype(np.float64), 0, 2.5)) / 4


def tail(weights: Floats, sums: Floats) -> Floats:
    """Exact when the weights are equal."""
    return weighted_gamma_tail(weights, sums) if np.ptp(weights) else gamma_tail(len(weights), sums / weights[0])
