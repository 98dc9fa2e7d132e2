import numpy as np
import pytest
from scipy.stats import binomtest

from evaluator.intervals import distance, greatest_distance, lowest_rate, rate

DRAWS = 1_000
FEWEST_COVERED = 925  # 3.6 standard errors below 95%.


def covered(estimates, truth):
    assert all(low <= value <= high for value, low, high in estimates)
    return sum(low <= truth <= high for _, low, high in estimates)


@pytest.mark.parametrize("hits", [0, 1, 17, 40])
def test_a_rate_has_the_exact_interval(hits):
    exact = binomtest(hits, 40).proportion_ci()
    assert rate(hits, 40) == pytest.approx((2.5 * hits, 100 * exact.low, 100 * exact.high))


def test_unknown_outcomes_never_raise_a_rate_or_its_lower_end():
    assert rate(10, 40, unknown=5) == (*rate(10, 40)[:2], rate(15, 40).high)


@pytest.mark.parametrize("rates", [[0.5] * 8, [0.3, 0.6, 0.9], [0.99] * 5])
def test_the_worst_rate_is_covered(rates):
    draws = np.random.default_rng(0).binomial(200, rates, (DRAWS, len(rates)))
    estimates = [lowest_rate([(hits, 200, 0) for hits in draw]) for draw in draws]
    assert covered(estimates, 100 * min(rates)) >= FEWEST_COVERED


def test_the_worst_keys_own_interval_would_not_cover():
    draws = np.random.default_rng(0).binomial(200, 0.5, (DRAWS, 8))
    assert covered([rate(draw.min(), 200) for draw in draws], 50) < FEWEST_COVERED


@pytest.mark.parametrize("factors", [[1.0] * 5, [1.2] * 5, [0.8, 1.0, 1.1]])
def test_the_worst_distance_is_covered(factors):
    rng = np.random.default_rng(0)
    estimates = []
    for _ in range(DRAWS):
        reference, *runs = rng.lognormal(2, 0.3, 40) * rng.lognormal(0, 0.3, (1 + len(factors), 40))
        estimates.append(
            greatest_distance([run * factor for run, factor in zip(runs, factors, strict=True)], reference)
        )
    assert covered(estimates, 100 * max(abs(factor - 1) for factor in factors)) >= FEWEST_COVERED


def test_a_distance_is_in_percent_of_the_reference_either_way():
    reference = np.array([10.0, 20.0, 30.0])
    for factor in (0.75, 1.25):
        assert distance(factor * reference, reference) == pytest.approx((25, 25, 25))
    assert np.isfinite(distance(reference, 0 * reference)).all()
