"""The exact confidence interval for a rate, which the verifier and the evaluator share."""

from scipy.special import betaincinv


def clopper_pearson(count: float, trials: int, confidence: float = 0.95) -> tuple[float, float]:
    """Bound the chance of an event that was seen `count` times in `trials`. Both ends are equally likely to err."""
    tail = (1 - confidence) / 2
    low = betaincinv(count, trials - count + 1, tail) if count else 0.0
    high = betaincinv(count + 1, trials - count, 1 - tail) if count < trials else 1.0
    return float(low), float(high)
