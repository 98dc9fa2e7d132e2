"""95% intervals, in percent, for one key and for the worst of several.

The worst key looks worse than it is by chance, so the side of its interval that faces the better keys is corrected
for their number. The other side needs no correction: it holds whenever the truly worst key's own bound holds.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from evaluator.results import Estimate
from schemes.arrays import Floats
from schemes.proportions import clopper_pearson

TAIL = 0.025
SMALLEST_SCALE = 1e-6  # To divide by: Self-BLEU is 0 when no two replies share a token.


@lru_cache(maxsize=4096)  # The viewer recounts every stored rate, and the same counts recur.
def rate(hits: float, trials: int, unknown: float = 0, tail: float = TAIL) -> Estimate:
    """Clopper and Pearson's exact interval. Trials with an `unknown` outcome are misses, but widen it upwards."""
    low, _ = clopper_pearson(hits, trials, 1 - 2 * tail)
    _, high = clopper_pearson(hits + unknown, trials, 1 - 2 * tail)
    return Estimate(100 * hits / trials, 100 * low, 100 * high)


def mean_rate(by_prompt: Floats) -> Estimate:
    """The mean of each prompt's percent, with Korn and Graubard's interval.

    That is Clopper and Pearson's, for as many single trials as would give this little noise. The variance counts one
    imagined gap of 100 points, as for a paired difference.
    """
    share, count = float(by_prompt.mean()) / 100, len(by_prompt)
    variance = (((by_prompt / 100 - share) ** 2).sum() + 1) / (count * max(count - 1, 1))
    trials = max(count, int(share * (1 - share) / variance))
    return rate(share * trials, trials)._replace(value=100 * share)


def lowest_rate(counts: Sequence[tuple[float, int, float]]) -> Estimate:
    """The rate of the worst key. Each key gives its hits, trials and unknown outcomes."""
    plain = [rate(*own) for own in counts]
    high = min(rate(*own, tail=TAIL / len(counts)).high for own in counts)
    return Estimate(min(own.value for own in plain), min(own.low for own in plain), high)


def distance(values: Floats, reference: Floats, tail: float = TAIL) -> Estimate:
    """How far the mean of `values` is from the reference's, in percent of it. The two are paired by prompt."""
    scale = max(float(reference.mean()), SMALLEST_SCALE)
    change = float(values.mean() - reference.mean()) / scale
    error = float(np.std(values - (1 + change) * reference, ddof=1)) / (scale * len(values) ** 0.5)
    margin = float(stdtrit(len(values) - 1, 1 - tail)) * error
    return Estimate(100 * abs(change), 100 * max(0.0, abs(change) - margin), 100 * (abs(change) + margin))


def greatest_distance(by_key: Sequence[Floats], reference: Floats) -> Estimate:
    """The `distance` of the worst key."""
    plain = [distance(values, reference) for values in by_key]
    low = max(distance(values, reference, TAIL / len(by_key)).low for values in by_key)
    return Estimate(max(own.value for own in plain), low, max(own.high for own in plain))
