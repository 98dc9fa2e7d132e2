"""One deployed key's false positives on a user's own texts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from schemes.arrays import Floats
from schemes.proportions import clopper_pearson
from verifier import binomial

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Audit:
    """One key's false-positive rate at one α, with its 95% interval from `low` to `high`."""

    alpha: float
    texts: int
    flagged: int
    rate: float
    low: float
    high: float
    exceeds_alpha: bool  # Beyond the noise.
    threshold: float | None  # Flagging only p < threshold holds α with 95% confidence. None: too few texts to say.
    texts_needed: int


def audit(p_values: Floats, alphas: Sequence[float]) -> list[Audit]:
    """Measure one key's false positives at each α, from its `p_values` on distinct unwatermarked texts."""
    ordered, texts = np.sort(p_values), len(p_values)

    def at(alpha: float) -> Audit:
        flagged = int(ordered.searchsorted(alpha, side="right"))
        low, high = clopper_pearson(flagged, texts, CONFIDENCE)
        # A threshold with a true rate above α would, with 95% confidence, have flagged at least this many texts.
        least_flags = binomial.cutoff(texts, alpha, CONFIDENCE) - 1
        threshold = min(alpha, float(ordered[least_flags - 1])) if least_flags > 0 else None
        needed = math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - alpha))
        return Audit(alpha, texts, flagged, flagged / texts, low, high, low > alpha, threshold, needed)

    return [at(alpha) for alpha in alphas]
