import numpy as np
import pytest
from scipy import special, stats

import schemes
from schemes import kernels, tails, vector_math
from schemes.secret import Secret


@pytest.mark.parametrize("count", [0, 1, 16, 17, 3000])
def test_fused_sums_agree_with_the_table(count):
    own, keys = Secret.from_seed(count).keys(count), Secret.from_seed("keys").keys(517)
    weights = np.random.default_rng(0).random(count)
    table = schemes.uniform_table(own, keys)
    scores = -np.log1p(-table)
    assert schemes.exponential_sums(own, keys) == pytest.approx(scores.sum(axis=0), rel=1e-11)
    assert schemes.exponential_sums(own, keys, weights) == pytest.approx(weights @ scores, rel=1e-11)
    assert schemes.excess_sums(own, keys) == pytest.approx(np.maximum(scores - np.log(2), 0).sum(axis=0), abs=1e-10)
    assert np.array_equal(schemes.counts_below(own, keys, 0.3), (table < 0.3).sum(axis=0))
    whole = (9 * weights).astype(int)
    assert np.array_equal(kernels.level_sums(own, keys, whole), whole @ np.floor(scores / np.log(2)))


def test_log_and_exp_agree_with_numpy():
    rng = np.random.default_rng(0)
    for x in [*np.exp(rng.uniform(-700, 700, 300)), *(1 + rng.normal(0, 1e-6, 50)), 1.0]:
        assert vector_math.log(x) == pytest.approx(np.log(x), rel=2e-15, abs=0)
    for x in rng.uniform(-707, 707, 300):
        assert vector_math.exp(x) == pytest.approx(np.exp(x), rel=2e-15, abs=0)
    assert vector_math.exp(-5000.0) == 0


@pytest.mark.parametrize("count", [1, 2, 40, 512, 3000])
def test_exact_tails_agree_with_their_formulas(count):
    sums, b = np.linspace(0.01, 3, 25) * count, np.arange(1, count + 1)[:, None]
    excess = (stats.binom.pmf(b, count, 0.5) * special.gammaincc(b, sums)).sum(axis=0)
    usable = excess > 1e-200
    assert tails.excess_tail(count, sums)[usable] == pytest.approx(excess[usable], rel=1e-8, abs=0)
    gaps = np.linspace(0.001, min(0.999, 10 / count**0.5), 25)
    assert tails.smirnov_tail(count, gaps) == pytest.approx(special.smirnov(count, gaps), rel=1e-8, abs=0)


@pytest.mark.parametrize("count", [1, 2, 40, 3000])
def test_the_level_tail_of_equal_weights_is_the_negative_binomials(count):
    totals = np.arange(0, count + 40 * count**0.5 + 200).astype(int)
    exact = stats.nbinom.sf(totals - 1, count, 0.5)
    assert tails.level_tail(np.full(count, 3), 3.0 * totals) == pytest.approx(exact, rel=1e-8, abs=0)


@pytest.mark.parametrize("seed", range(5))
def test_the_level_tail_of_mixed_weights_is_their_convolution(seed):
    weights, masses = np.random.default_rng(seed).integers(9, size=4**seed % 90), np.ones(1)
    for weight in weights[weights > 0]:
        one = np.zeros(2500)
        one[::weight] = 0.5 ** np.arange(1, len(one[::weight]) + 1)
        masses = np.convolve(masses, one)[:2500]
    exact = masses[::-1].cumsum()[::-1][:1200]
    assert tails.level_tail(weights, np.arange(len(exact), dtype=float)) == pytest.approx(exact, rel=1e-8, abs=1e-290)


def test_the_saddle_point_is_close_to_the_exact_tail_and_not_below_it():
    sums = np.linspace(12, 200, 30)
    ratios = tails.weighted_gamma_tail(np.full(20, 0.5), sums) / special.gammaincc(20, 2 * sums)
    assert np.all((ratios > 0.9999) & (ratios < 1.01))
    sums = np.linspace(1.2, 30, 30)
    exact = (0.9 * np.exp(-sums / 0.9) - 0.1 * np.exp(-sums / 0.1)) / 0.8
    ratios = tails.weighted_gamma_tail(np.array([0.9, 0.1]), sums) / exact
    assert np.all((ratios > 0.99) & (ratios < 1.1))
    assert tails.weighted_gamma_tail(np.array([1.0, 2.0]), np.array([0.0, 3.0, 3.01])).tolist() == [1, 1, 1]


def test_the_green_list_example():
    assert tails.binomial_tail(100, 0.5, np.array([55, 0])) == pytest.approx([0.184, 1], abs=1e-3)


@pytest.mark.parametrize(
    "tail",
    [
        lambda x: tails.gamma_tail(100, 100 + 1200 * x),
        lambda x: tails.excess_tail(100, 50 + 1200 * x),
        lambda x: tails.normal_tail(45 * x),
        lambda x: tails.smirnov_tail(1000, 0.001 + 0.7 * x),
        lambda x: tails.weighted_gamma_tail(np.linspace(0.1, 1, 100), 56 + 1200 * x),
        lambda x: tails.level_tail(np.ones(100, dtype=int), 100 + np.round(2000 * x)),
        lambda x: tails.best_of(6, 10 ** (-1 - 304 * x)),
    ],
)
def test_tails_fall_all_the_way_and_never_reach_zero(tail):
    p = tail(np.linspace(0, 1, 2000))
    assert 0 < p.min() <= 1e-300
    assert np.all(np.diff(p[p > 1e-300]) < 0)
