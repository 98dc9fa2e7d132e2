"""Fused hash-and-sum loops for one text under many keys. Keys are innermost, so that the loops vectorise."""

import math

import numpy as np

from schemes import vector_math
from schemes.arrays import Flags, Floats, Hashes, Ints, Keys
from schemes.jit import inlined, kernel
from schemes.prf import NO_SEED, as_hashes, concealed, in_lane, uniform_at, whitened

_BLOCK = 512  # Keys at a time, so that their running totals stay in the first-level cache.
_RUN = 16  # A product of this many factors of at least 2^−53 cannot underflow.
_EXPONENT_OF_A_HALF = 1022  # As a float64 stores it.


@kernel
def new_tally(most_values: int) -> Hashes:
    """An open-addressed table of (hash, count) rows, at most half full."""
    size = 16
    while size < 2 * most_values:
        size *= 2
    return np.zeros((size, 2), dtype=np.uint64)


def with_room(tally: Hashes, values: int) -> Hashes:
    """The tally, or a larger copy if so many values would fill over three quarters of it. It may have more columns."""
    return tally if 4 * values <= 3 * len(tally) else _moved(tally, len(new_tally(values)))


@kernel
def _moved(tally: Hashes, size: int) -> Hashes:
    larger = np.zeros((size, tally.shape[1]), dtype=np.uint64)
    for old in range(len(tally)):
        if tally[old, 1]:
            row = row_of(larger, tally[old, 0])
            for column in range(tally.shape[1]):
                larger[row, column] = tally[old, column]
    return larger


@inlined
def row_of(tally: Hashes, value: np.uint64) -> int:
    """The row that holds this hash, or else the free row where it belongs. A free row's count is 0."""
    mask = len(tally) - 1
    row = np.int64(value & np.uint64(mask))
    while tally[row, 1] and tally[row, 0] != value:
        row = (row + 1) & mask
    return int(row)


@inlined
def count_up(tally: Hashes, value: np.uint64) -> int:
    """Count one more of this hash, and return how many came before."""
    row = row_of(tally, value)
    tally[row, 0] = value
    tally[row, 1] += np.uint64(1)
    return int(np.int64(tally[row, 1])) - 1


@kernel
def _first_seen(hashes: Hashes) -> Flags:
    tally = new_tally(len(hashes))
    first = np.empty(len(hashes), dtype=np.bool_)
    for i in range(len(hashes)):
        first[i] = hashes[i] != NO_SEED and count_up(tally, hashes[i]) == 0
    return first


@kernel
def in_lanes(addresses: Hashes, count: int) -> Hashes:
    """All the addresses in lane 1, then in lane 2, up to lane `count`."""
    result = np.empty(count * len(addresses), dtype=np.uint64)
    for lane in range(count):
        for i in range(len(addresses)):
            result[lane * len(addresses) + i] = in_lane(addresses[i], lane + 1)
    return result


@kernel
def _log_products(addresses: Hashes, keys: Keys, scale: float) -> Floats:
    """−log Π min(1, scale·(1 − U)). A product, with its exponent set aside now and then, needs one logarithm in all."""
    result = np.empty(len(keys))
    for first in range(0, len(keys), _BLOCK):
        white = whitened(keys[first : first + _BLOCK])
        products, exponents = np.ones(len(white)), np.zeros(len(white), dtype=np.int64)
        for run in range(0, len(addresses), _RUN):
            for address in addresses[run : run + _RUN]:
                for k in range(len(white)):
                    factor = scale * (1 - uniform_at(white[k], address))
                    products[k] *= factor if factor < 1 else 1.0
            for k in range(len(white)):
                products[k], exponent = vector_math.split_power_of_two(products[k])
                exponents[k] += exponent
        for k in range(len(white)):
            result[first + k] = 0.0 - vector_math.log(products[k]) - exponents[k] * math.log(2)
    return result


@kernel
def _weighted_exponential_sums(addresses: Hashes, keys: Keys, weights: Floats) -> Floats:
    white, sums = whitened(keys), np.zeros(len(keys))
    for i in range(len(addresses)):
        address, weight = addresses[i], weights[i]
        for k in range(len(white)):
            sums[k] -= weight * vector_math.log(1 - uniform_at(white[k], address))
    return sums


@kernel
def _level_sums(addresses: Hashes, keys: Keys, weights: Ints) -> Floats:
    white, sums = whitened(keys), np.zeros(len(keys), dtype=np.int64)
    for i in range(len(addresses)):
        address, weight = addresses[i], np.int64(np.int32(weights[i]))  # Narrow products vectorise better.
        for k in range(len(white)):
            exponent = np.float64(1 - uniform_at(white[k], address)).view(np.uint64) >> np.uint64(52)
            sums[k] += weight * np.int64(exponent)
    return (_EXPONENT_OF_A_HALF * weights.sum() - sums).astype(np.float64)


@kernel
def _counts_below(addresses: Hashes, keys: Keys, threshold: float) -> Ints:
    white, counts = whitened(keys), np.zeros(len(keys), dtype=np.int64)
    for address in addresses:
        for k in range(len(white)):
            counts[k] += uniform_at(white[k], address) < threshold
    return counts


@kernel
def _race(uniforms: Floats, masses: Floats) -> int:
    times = np.empty(len(masses))
    for i in range(len(masses)):
        times[i] = -vector_math.log(uniforms[i]) / masses[i]
    return int(times.argmin())


def first_seen(hashes: Hashes) -> Flags:
    """True at the first occurrence of each address or seed, and never at `NO_SEED`."""
    return _first_seen(as_hashes(hashes))


def distinct(addresses: Hashes) -> Hashes:
    """Each address once, in order, without `NO_SEED`. Scoring one twice would break soundness."""
    return addresses[first_seen(addresses)]


def exponential_sums(addresses: Hashes, keys: Keys, weights: Floats | None = None) -> Floats:
    """Σ weight·−log(1 − U) over the addresses, for each key."""
    if weights is None:
        return _log_products(concealed(addresses), as_hashes(keys), 1.0)
    weights = np.array(np.broadcast_to(weights, len(addresses)), dtype=np.float64)
    return _weighted_exponential_sums(concealed(addresses), as_hashes(keys), weights)


def excess_sums(addresses: Hashes, keys: Keys) -> Floats:
    """Σ max(−log(1 − U) − log 2, 0) over the addresses, for each key."""
    return _log_products(concealed(addresses), as_hashes(keys), 2.0)


def level_sums(addresses: Hashes, keys: Keys, weights: Ints) -> Floats:
    """Σ weight·⌊−log₂(1 − U)⌋ over the addresses, for each key. The weights are small whole numbers."""
    if len(weights) != len(addresses):
        raise ValueError("Each address needs one weight.")
    return _level_sums(concealed(addresses), as_hashes(keys), np.ascontiguousarray(weights, dtype=np.int64))


def counts_below(addresses: Hashes, keys: Keys, threshold: float) -> Ints:
    """How many of the addresses have U < threshold, for each key."""
    return _counts_below(concealed(addresses), as_hashes(keys), float(threshold))


def race(uniforms: Floats, masses: Floats) -> int:
    """The Gumbel race: the index with the least −log U / mass. With fresh uniforms, it wins with its mass."""
    if len(uniforms) != len(masses):
        raise ValueError(f"Got {len(uniforms)} uniforms for {len(masses)} masses.")
    return _race(uniforms, masses)
