"""Upper tails of null distributions, for many keys at once. Each is a p-value: at most 1, and never 0."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from schemes import vector_math
from schemes.arrays import Floats, Ints
from schemes.jit import kernel

SMALLEST_P = 1e-305
_LEAST_SADDLE_POINT_TERMS = 8
_MOST_EXACT_VECTORS = 1024
_MOST_EXACT_TIERS = 2048


def as_p_values(values: ArrayLike) -> Floats:
    return np.minimum(np.maximum(values, SMALLEST_P), 1.0)


def gamma_tail(count: float, sums: Floats) -> Floats:
    """Q(count, s): the tail of a sum of `count` Exp(1) values. With nothing to sum it is 1."""
    return as_p_values(special.gammaincc(count, sums)) if count > 0 else np.ones(np.shape(sums))


def normal_tail(z: Floats) -> Floats:
    return as_p_values(special.ndtr(-z))


def binomial_tail(trials: int, chance: float, counts: Ints) -> Floats:
    """Pr[Binomial(trials, chance) ≥ count]."""
    values, places = np.unique(counts, return_inverse=True)
    return as_p_values(special.bdtrc(values - 1, trials, chance))[places]


def best_of(count: int, least_p: Floats) -> Floats:
    """The p-value of the least of `count` independent p-values: 1 − (1 − p)^count."""
    return as_p_values(-special.expm1(count * special.log1p(-least_p)))


def excess_tail(count: int, sums: Floats) -> Floats:
    """The tail of Σ max(Exp(1) − log 2, 0) over `count` terms, which is Σ_b C(count, b)·2^−count·Q(b, s).

    Each Q(b, s) is a sum of Poisson terms, so the whole is Σ_j Poisson(j; s)·Pr[Binomial(count, ½) > j].
    """
    j = np.arange(count)
    log_masses = _log_binomials(count) - count * math.log(2)
    log_above = np.logaddexp.accumulate(log_masses[:0:-1])[::-1]
    return as_p_values(_poisson_mixture(log_above - special.gammaln(j + 1), sums))


def smirnov_tail(count: int, gaps: Floats) -> Floats:
    """The exact tail of the one-sided Kolmogorov–Smirnov statistic of `count` uniforms, by Birnbaum and Tingey."""
    return as_p_values(_birnbaum_tingey(_log_binomials(count), gaps)) if count else np.ones(len(gaps))


def weighted_gamma_tail(weights: Floats, sums: Floats) -> Floats:
    """The tail of Σ weight·Exp(1), by Lugannani and Rice's saddle point.

    The formula breaks down at the mean, so anything under the mean plus 0.01 standard deviations gets 1.
    """
    values, counts = np.unique(weights[weights > 0], return_counts=True)
    p_values = np.ones(len(sums))
    high = sums > values @ counts + 0.01 * math.sqrt(values**2 @ counts)
    if len(values):
        theta, cumulant, curvature = _saddle_points(values.astype(np.float64), counts.astype(np.float64), sums[high])
        w = np.sqrt(2 * (theta * sums[high] - cumulant))
        p_values[high] = _lugannani_rice(w, theta * np.sqrt(curvature))
    return as_p_values(p_values)


def level_tail(weights: Ints, sums: Floats) -> Floats:
    """The exact tail of Σ weight·level, for small whole weights and levels that are l with probability 2^−(l+1)."""
    counts = np.bincount(weights, minlength=2)
    values = np.flatnonzero(counts[1:]) + 1
    # The mass further out than this is under 10⁻¹⁷ of any tail that is asked for.
    margin = 10 * math.sqrt(2 * values**2 @ counts[values]) + 80 * len(counts)
    masses = _level_masses(values, counts[values], int(max(sums.max(initial=0), weights.sum()) + margin))
    return as_p_values(masses[::-1].cumsum()[::-1][sums.astype(np.int64)])


def tier_tail(weights: Ints, chances: Floats, sums: Floats) -> Floats:
    """The exact tail of Σ weight·tier, for small whole weights and tiers that are 0, 1 or 2 with those `chances`.

    The cost grows with the square of the number of terms, so long sums get Chernoff's bound, about ten times as large.
    """
    if len(weights) <= _MOST_EXACT_TIERS:
        return as_p_values(_tier_tails(weights, *chances, int(sums.max(initial=0)))[sums.astype(np.int64)])
    values, counts = np.unique(weights, return_counts=True)
    thetas = np.geomspace(0.1 / math.sqrt(len(weights)), 4, 200) / values[-1]
    cumulants = np.log(np.polyval(chances[::-1], np.exp(np.outer(thetas, values)))) @ counts
    return as_p_values(np.exp((cumulants - np.outer(sums, thetas)).min(axis=1)))


def cosine_tail(count: int, sums: Floats) -> Floats:
    """The tail of a sum of `count` cosines of uniform angles, each with the moment generating function I₀.

    It is Lugannani and Rice's saddle point, raised by more than its relative error, which reaches 1/(3·count). Where
    there are too few terms to trust that, it is Chernoff's bound.
    """
    high = sums > 0.01 * math.sqrt(count / 2)
    means = np.minimum(sums[high] / count, 1 - 1e-6)
    theta = means * (2 - means**2) / (1 - means**2)
    for _ in range(6):  # Newton's method on I₁/I₀ = mean.
        ratio = special.i1e(theta) / special.i0e(theta)
        curvature = 1 - ratio / theta - ratio**2
        theta = np.where(theta < 1e4, theta - (ratio - means) / curvature, 0.5 / (1 - means) + 0.25)
    w = np.sqrt(2 * count * (theta * (means - 1) - np.log(special.i0e(theta))))
    p_values = np.ones(len(sums))
    if count >= _LEAST_SADDLE_POINT_TERMS:
        p_values[high] = _lugannani_rice(w, theta * np.sqrt(count * curvature)) * (1 + 0.5 / count)
    else:
        p_values[high] = np.exp(-(w**2) / 2)
    return as_p_values(p_values)


def resultant_tail(count: int, lengths: Floats) -> Floats:
    """The tail of the length of a sum of `count` uniform unit vectors in space.

    One coordinate X of the sum is a sum of uniforms, and Pr[length ≥ r] = 2·Pr[X ≥ r] + 2r·density(r). The cost grows
    with count², so long sums get Rayleigh's χ² limit, whose tail is heavier.
    """
    if count <= 1:
        return np.ones(len(lengths))
    if count > _MOST_EXACT_VECTORS:
        return gamma_tail(1.5, 1.5 * lengths**2 / count)
    below, density = _irwin_hall(count, np.maximum(count - lengths, 0) / 2)
    return as_p_values(2 * below + lengths * density)


def _lugannani_rice(w: Floats, u: Floats) -> Floats:
    """1 − Φ(w) + φ(w)·(1/u − 1/w), with φ(w) taken out so that it keeps its digits far into the tail."""
    mills_ratio = math.sqrt(math.pi / 2) * special.erfcx(w / math.sqrt(2))
    return np.exp(-(w**2) / 2) / math.sqrt(2 * math.pi) * (mills_ratio + 1 / u - 1 / w)


@kernel
def _irwin_hall(count: int, points: Floats) -> tuple[Floats, Floats]:
    """The distribution function and density of a sum of uniforms, by n·F_n(x) = x·F_n−1(x) + (n − x)·F_n−1(x − 1)."""
    below, density = np.empty(len(points)), np.empty(len(points))
    for k in range(len(points)):
        shifted = points[k] - np.arange(int(points[k]) + 1)
        old, new = np.ones(len(shifted) + 1), np.zeros(len(shifted) + 1)
        old[-1] = 0.0
        for n in range(1, count + 1):
            density[k], share = old[0] - old[1], 1 / n
            for i in range(len(shifted)):
                new[i] = old[i + 1] + shifted[i] * share * (old[i] - old[i + 1])
            old, new = new, old
        below[k] = old[0]
    return below, density


@kernel
def _level_masses(weights: Ints, counts: Ints, length: int) -> Floats:
    """The coefficients of G(z) = Π (2 − z^w)^−n, from z·G′ = Σ n·w·H_w, where 2·H_w = z^w·(G + H_w).

    Every term is positive, so no digits are lost. A power of two is kept apart, as 2^−Σn would underflow.
    """
    ring = 1
    while len(weights) and ring <= weights[-1]:
        ring *= 2
    recent, parts = np.zeros((ring, len(weights))), np.zeros(len(weights))  # G + H_w at the last few powers; H_w.
    masses, mass, exponent = np.empty(length), 1.0, -counts.sum()
    scale = 2.0 ** float(exponent)
    for power in range(length):
        if power:
            mass = 0.0
            for j in range(len(weights)):
                parts[j] = recent[(power - weights[j]) & (ring - 1), j] / 2
                mass += counts[j] * weights[j] * parts[j]
            mass /= power
        for j in range(len(weights)):
            recent[power & (ring - 1), j] = mass + parts[j]
        masses[power] = mass * scale
        if mass > 2.0**64:
            recent /= 2.0**64
            exponent += 64
            scale = 2.0 ** float(exponent)
    return masses


@kernel
def _tier_tails(weights: Ints, bottom: float, middle: float, top: float, greatest: int) -> Floats:
    """Pr[sum ≥ s] for each s up to `greatest`, a term at a time. A margin of ones stands for each s below 0."""
    margin, reach = 2 * weights.max() if len(weights) else 0, 0
    turns = np.zeros((2, margin + 1 + greatest))
    turns[:, : margin + 1] = 1
    for i, weight in enumerate(weights):
        reach, old = min(reach + 2 * weight, greatest), turns[i % 2]
        shifted = old[margin + 1 :], old[margin + 1 - weight :], old[margin + 1 - 2 * weight :]
        _mix(turns[1 - i % 2, margin + 1 : margin + 1 + reach], *shifted, bottom, middle, top)
    return turns[len(weights) % 2, margin:]


@kernel
def _mix(into: Floats, first: Floats, second: Floats, third: Floats, a: float, b: float, c: float) -> None:
    """Written out in its caller, this loop does not vectorise."""
    for s in range(len(into)):
        into[s] = a * first[s] + b * second[s] + c * third[s]


def _log_binomials(n: int) -> Floats:
    log_factorials = special.gammaln(np.arange(1.0, n + 2))
    return log_factorials[-1] - log_factorials - log_factorials[::-1]


@kernel
def _poisson_mixture(log_coefficients: Floats, sums: Floats) -> Floats:
    totals, log_sums = np.zeros(len(sums)), np.log(sums)
    for j in range(len(log_coefficients)):
        coefficient = log_coefficients[j]
        for k in range(len(sums)):
            totals[k] += vector_math.exp(coefficient + j * log_sums[k] - sums[k])
    for k in range(len(sums)):
        if sums[k] <= 0:
            totals[k] = 1.0
    return totals


@kernel
def _birnbaum_tingey(log_binomials: Floats, gaps: Floats) -> Floats:
    """d·Σ_j C(n, j)·(1 − d − j/n)^(n−j)·(d + j/n)^(j−1), over the j with d + j/n < 1."""
    n = len(log_binomials) - 1
    totals = np.zeros(len(gaps))
    for j in range(n):
        coefficient = log_binomials[j]
        for k in range(len(gaps)):
            x = gaps[k] + j / n
            term = vector_math.exp(coefficient + (n - j) * vector_math.log(1 - x) + (j - 1) * vector_math.log(x))
            totals[k] += gaps[k] * term if x < 1 else 0.0
    return totals


@kernel
def _saddle_points(weights: Floats, counts: Floats, sums: Floats) -> tuple[Floats, Floats, Floats]:
    """θ with K′(θ) = s, then K(θ) and K″(θ), where K(θ) = −Σ count·log(1 − weight·θ). The weights rise.

    1/K′ is concave and nearly straight, so Newton's method on it converges at once from any start above the root.
    """
    mean = variance = 0.0
    for i in range(len(weights)):
        mean += counts[i] * weights[i]
        variance += counts[i] * weights[i] ** 2
    theta, slope, curvature = np.empty(len(sums)), np.empty(len(sums)), np.empty(len(sums))
    for k in range(len(sums)):
        theta[k] = min(mean * (1 - mean / sums[k]) / variance, 1 / weights[-1] - counts[-1] / sums[k])
    for _ in range(100):
        slope[:] = 0
        curvature[:] = 0
        for i in range(len(weights)):
            weight, count = weights[i], counts[i]
            for k in range(len(sums)):
                tilted = weight / (1 - weight * theta[k])
                slope[k] += count * tilted
                curvature[k] += count * tilted * tilted
        moved = False
        for k in range(len(sums)):
            if slope[k] > sums[k] * (1 + 1e-11):
                theta[k] -= slope[k] * (slope[k] / sums[k] - 1) / curvature[k]
                moved = True
        if not moved:
            break
    cumulant = np.zeros(len(sums))
    for i in range(len(weights)):
        weight, count = weights[i], counts[i]
        for k in range(len(sums)):
            cumulant[k] -= count * vector_math.log(1 - weight * theta[k])
    return theta, cumulant, curvature
