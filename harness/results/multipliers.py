"""Detection rates as they would be with another multiplier on the p-values, recounted from the stored ones."""

from typing import Any

import numpy as np

from evaluator.intervals import lowest_rate
from evaluator.rates import SMALLEST_CREDITED

GUARANTEED = 20.0  # 1/β: by Markov's inequality, it makes any scheme that is sound over the key sound given a key.


def rescaled(verification: dict[str, Any], evaluation: dict[str, Any]) -> dict[str, Any] | None:
    """From two stages' details: the multipliers by name, and the rates at each but the submitted one."""
    if not evaluation.get("detection") or "multiplier" not in evaluation:
        return None
    own = evaluation["multiplier"]
    others = {"recommended": verification.get("recommended_multiplier"), "guaranteed": GUARANTEED}
    return {
        "multipliers": {"submitted": own, **others},
        "rates": {
            name: {condition: _rate(found, other / own) for condition, found in evaluation["detection"].items()}
            for name, other in others.items()
            if other
        },
    }


def _rate(found: dict[str, Any], factor: float) -> dict[str, float]:
    """The worst key's. A p-value of 1 was cut off there, so it stays a miss however small the factor."""
    stored = np.array(found["p_values"], dtype=float)  # (keys, prompts); NaN where the attack failed.
    p_values = np.where(stored < 1, np.minimum(stored * factor, 1), 1)
    hits, failed = (p_values < found.get("alpha", 0.01)).sum(axis=1).tolist(), np.isnan(stored).sum(axis=1).tolist()
    estimate = lowest_rate([(hit, stored.shape[1], unknown) for hit, unknown in zip(hits, failed, strict=True)])
    evidence = np.log10(1 / np.maximum(p_values, SMALLEST_CREDITED))
    return estimate._asdict() | {"median_neg_log10_p": float(np.median(evidence, axis=1).min())}
