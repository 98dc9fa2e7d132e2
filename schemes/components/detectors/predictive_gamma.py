from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from schemes import prf
from schemes.arrays import Floats, Ints
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test, surprise
from schemes.components.field import KeyedField
from schemes.components.kinds import SIGNED, UNSIGNED
from schemes.components.scores.spherical import Spherical, times_i
from schemes.components.vectors import VectorField, normal_vectors, unit_length
from schemes.jit import inlined, kernel
from schemes.tails import gamma_tail

Singles = NDArray[np.float32]

# d^(−1/2) is gap^(−quarters/4) up to a constant, where gap = (1 − r)·(1 + r·(linear + r·square)) and r is A·Z, |A·Z| or
# |A*Z|². That is exact but for the rotation, where the fit is within 0.1%.
_QUARTERS_LINEAR_SQUARE = {
    "signed": (2, 0.0, 0.0),
    "axis": (2, 0.0, 0.0),
    "complex-ray": (4, 0.0, 0.0),
    "rotation": (3, 0.1496, -0.0203),
}
_LONGEST_RUN = 8
_LEAST_GAP, _LEAST_WEIGHT = np.float32(1e-4), np.float32(1e-30)  # So that a run's product fits single precision.
_SQUARINGS = 9
_POINTS_AT_ONCE = 8  # It divides the size of each dictionary.


class PredictiveGamma(Detector):
    """Q(N, Σ −log d(B, Z)), where d = 1 − Ũ and B estimates the reply's direction from the earlier Z alone.

    Each point A of a public dictionary has the weight Π d(A, Z)^(−1/2). B is their weighted mean on the signed sphere,
    else the top eigenvector of Σ w·A·A*. Any B that uses only earlier scores keeps the p-value exact. So B is found in
    single precision, and refreshed less often as it settles: after each score at first, and after 8 in the end.
    """

    name = "predictive-gamma"
    number = 40
    reads = (SIGNED, UNSIGNED)

    def prepare(self, evidence: Evidence) -> Test:
        count, scores = len(evidence), partial(_scores, evidence)
        return Test(lambda field: scores(field).sum(axis=0), partial(gamma_tail, count * (count > 1)), shares=scores)


def _scores(evidence: Evidence, field: VectorField) -> Floats:
    assert isinstance(field.geometry, Spherical)
    vectors = field.vectors(evidence.addresses)
    return surprise(field.geometry.uniform(predictions(field.geometry, vectors), vectors))


def predictions(sphere: Spherical, vectors: Floats) -> Floats:
    """B for each Z, in the same shape."""
    points, edges = dictionary(sphere), _run_edges(vectors.shape[1])
    signed = sphere.shape == "signed"
    features, layout = _features(sphere)
    fit = _QUARTERS_LINEAR_SQUARE[sphere.shape]
    moments = _moments(_singles(vectors), edges, _singles(points), features, signed, *fit)
    estimates = moments[:, layout] if signed else _top_eigenvectors(moments, layout, tuple(range(len(layout))))
    estimates = estimates.transpose(1, 0, 2).astype(np.float64)
    estimates[:, 0] = points[:, :1]
    return unit_length(estimates).repeat(np.diff(edges), axis=1)


@cache
def dictionary(sphere: Spherical) -> Floats:
    """As (coordinates, points): a Fibonacci lattice on S², or on half of it for axes; elsewhere the PRF under key 0."""
    if sphere.coordinates > 3:
        addresses = prf.addresses(prf.seed_of([]), np.arange(512))
        with prf.concealing(None):  # The points are public, and the same under every key.
            return unit_length(normal_vectors(KeyedField(prf.as_hashes(0)), addresses, sphere.coordinates)[:, :, 0])
    steps = np.arange(128) + 0.5
    heights, angles = 1 - steps / (64 if sphere.shape == "signed" else 128), np.pi * (3 - 5**0.5) * steps
    return np.stack([np.sqrt(1 - heights**2) * np.cos(angles), np.sqrt(1 - heights**2) * np.sin(angles), heights])


@cache
def _features(sphere: Spherical) -> tuple[Singles, Ints]:
    """The distinct entries of A or of A·A*, as (points, entries), and where each belongs in the vector or matrix."""
    points = dictionary(sphere)
    entries = points if sphere.shape == "signed" else points[:, None] * points
    if sphere.shape == "complex-ray":
        entries = entries + times_i(points)[:, None] * times_i(points)
    distinct, layout = np.unique(entries.reshape(-1, points.shape[1]), axis=0, return_inverse=True)
    return np.ascontiguousarray(distinct.T, dtype=np.float32), layout.reshape(entries.shape[:-1])


def _singles(vectors: Floats) -> Singles:
    """With at least 4 coordinates, so that one loop serves all the real spheres."""
    padded = np.zeros((max(len(vectors), 4), *vectors.shape[1:]), dtype=np.float32)
    padded[: len(vectors)] = vectors
    return padded


def _run_edges(count: int) -> Ints:
    edges = [0]
    while edges[-1] < count:
        edges.append(min(edges[-1] + min(1 + edges[-1] // 16, _LONGEST_RUN), count))
    return np.array(edges)


@kernel
def _moments(
    z: Singles, edges: Ints, a: Singles, features: Singles, signed: bool, quarters: int, linear: float, square: float
) -> Singles:
    """Σ w·feature over the dictionary before each run but the first, as (runs, features, keys)."""
    key_count, one = z.shape[2], np.float32(1)
    mirror, c1, c2 = one if signed else -one, np.float32(linear), np.float32(square)
    moments = np.zeros((len(edges) - 1, features.shape[1], key_count), dtype=np.float32)
    weights = np.ones((len(features), key_count), dtype=np.float32)
    gaps, totals, scales = weights[0].copy(), weights[0].copy(), weights[0].copy()
    for run in range(1, len(edges) - 1):
        totals[:] = 0
        for j in range(len(weights)):
            a0, a1, a2, a3, a4, a5 = a[0, j], a[1, j], a[2, j], a[3, j], a[-2, j], a[-1, j]
            for i in range(np.uint64(edges[run - 1]), np.uint64(edges[run])):
                if len(z) == 4:
                    for k in range(key_count):
                        t = a0 * z[0, i, k] + a1 * z[1, i, k] + a2 * z[2, i, k] + a3 * z[3, i, k]
                        r = t if t > mirror * t else mirror * t
                        gap = (one - r) * (one + r * (c1 + r * c2))
                        gaps[k] *= gap if gap > _LEAST_GAP else _LEAST_GAP
                else:
                    for k in range(key_count):
                        z0, z1, z2, z3, z4, z5 = z[0, i, k], z[1, i, k], z[2, i, k], z[3, i, k], z[4, i, k], z[5, i, k]
                        real = a0 * z0 + a1 * z1 + a2 * z2 + a3 * z3 + a4 * z4 + a5 * z5
                        imaginary = a0 * z3 + a1 * z4 + a2 * z5 - a3 * z0 - a4 * z1 - a5 * z2
                        gap = one - real * real - imaginary * imaginary
                        gaps[k] *= gap if gap > _LEAST_GAP else _LEAST_GAP
            for k in range(key_count):
                root = np.sqrt(gaps[k])
                rest = one if quarters == 2 else root if quarters == 4 else np.sqrt(root)
                weight = weights[j, k] * scales[k] / (root * rest)
                weights[j, k] = weight if weight > _LEAST_WEIGHT else _LEAST_WEIGHT
                totals[k] += weight
                gaps[k] = one
            if (j + 1) % _POINTS_AT_ONCE == 0:
                _add_points(moments[run], features[j + 1 - _POINTS_AT_ONCE :], weights[j + 1 - _POINTS_AT_ONCE :])
        for k in range(key_count):
            scales[k] = one / totals[k]
    return moments


@inlined
def _add_points(moments: Singles, features: Singles, weights: Singles) -> None:
    """Add the first few points in one pass, so that each moment is read and written less often."""
    for f in range(len(moments)):
        for k in range(moments.shape[1]):
            total = moments[f, k]
            for j in range(_POINTS_AT_ONCE):
                total += features[j, f] * weights[j, k]
            moments[f, k] = total


@kernel
def _top_eigenvectors(entries: Singles, layout: Ints, axes: tuple[int, ...]) -> Floats:
    """The longest column of a high power of each symmetric matrix, unscaled, as (runs, d, keys).

    `axes` has d items. A tuple's length is known when compiling, so the sums over it are unrolled.
    """
    runs, size, key_count = len(entries), len(axes), entries.shape[2]
    vectors, scales = np.ones((runs, size, key_count)), np.empty(key_count)
    power, square = np.empty((size, size, key_count)), np.empty((size, size, key_count))
    for run in range(1, runs):
        for i in range(size):
            for j in range(size):
                for k in range(key_count):
                    power[i, j, k] = entries[run, layout[i, j], k]
        for _ in range(_SQUARINGS):
            for k in range(key_count):
                trace = 0.0
                for m in range(size):
                    trace += power[m, m, k]
                scales[k] = 1 / (trace * trace)
            for i in range(size):
                for j in range(i + 1):
                    entry, mirrored = square[i, j], square[j, i]
                    for k in range(key_count):
                        total = 0.0
                        for m in range(size):
                            total += power[i, m, k] * power[j, m, k]
                        entry[k] = total * scales[k]
                    if j < i:
                        for k in range(key_count):
                            mirrored[k] = entry[k]
            power, square = square, power
        for k in range(key_count):
            longest = 0
            for i in range(size):
                longest = i if power[i, i, k] > power[longest, longest, k] else longest
            for i in range(size):
                vectors[run, i, k] = power[i, longest, k]
    return vectors
